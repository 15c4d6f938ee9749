"""A student's sections, and choosing students by one."""

import re
from collections.abc import Iterable

NO_SECTION = "-"  # chooses those who have none. A roster reads it as blank, so it is no name
SEPARATOR = "; "


def joined(names: Iterable[str]) -> str:
    """The text that `Student.section` holds for these."""
    cleaned = {" ".join(name.replace(";", ",").split()) for name in names}
    return SEPARATOR.join(in_order(cleaned - {"", NO_SECTION}))


def named_in(text: str) -> list[str]:
    """Each choice that finds a student with this `Student.section`."""
    return text.split(SEPARATOR) if text else [NO_SECTION]


def choices(texts: Iterable[str]) -> list[str]:
    """The sections of a class, and then NO_SECTION if some lack one. Empty if all lack one."""
    found = {name for text in set(texts) for name in named_in(text)}
    names = in_order(found - {NO_SECTION})
    return [*names, NO_SECTION] if names and NO_SECTION in found else names


def title(section: str) -> str:
    return "No section" if section == NO_SECTION else section


def in_order(names: Iterable[str]) -> list[str]:
    """Lab 2 comes before Lab 10."""

    def key(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold()), name

    return sorted(names, key=key)
