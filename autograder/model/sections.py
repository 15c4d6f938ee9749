"""A student's sections, and choosing students by one."""

import re
from collections.abc import Iterable

from autograder.model.errors import WrongCall

NO_SECTION = "-"  # chooses those who have none. A roster reads it as blank, so it is no name
SEPARATOR = "; "


def joined(names: Iterable[str]) -> str:
    """The text that `Student.section` holds for these."""
    cleaned = {" ".join(name.replace(";", ",").split()) for name in names}
    return SEPARATOR.join(in_order(cleaned - {"", NO_SECTION}))


def named_in(text: str) -> list[str]:
    """Each choice that finds a student with this `Student.section`."""
    return text.split(SEPARATOR) if text else [NO_SECTION]


def is_in(section: str, text: str) -> bool:
    """Whether a choice finds a student with this `Student.section`. An empty one finds all."""
    return not section or section in named_in(text)


def find(typed: str, texts: Iterable[str]) -> str:
    """The section of a class that was meant, whatever its case and spacing."""
    if not typed:
        return ""
    offered, wanted = choices(texts), " ".join(typed.split())
    alike = [each for each in offered if each.casefold() == wanted.casefold()]
    if alike:
        return wanted if wanted in alike else alike[0]
    if not offered:
        raise WrongCall("No student has a section. Give `grade --roster` a Section column.")
    names = ", ".join(f"'{each}'" for each in offered)
    raise WrongCall(f"Nobody is in the section '{wanted}'. There are: {names}.")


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
