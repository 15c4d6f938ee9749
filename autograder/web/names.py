"""Finding a student by name, and keeping names out of a page while they are hidden."""

import re
import unicodedata
from functools import lru_cache

from flask import g

from autograder.gradebook import people
from autograder.model.students import Student
from autograder.web.request_context import assignment, book, names_hidden

# Letters that Unicode does not take apart into a plain letter and an accent.
PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "ħ": "h"}
)
APOSTROPHES = re.compile("['’‘`´ʻʼ]")
FILE_OR_ADDRESS = re.compile(r"[^\W\d]/|/[^\W\d]|[@\\]|\w\.[^\W\d]\w")
TOKEN = re.compile(r"[^\s,;()“”]*[^\s,;()“”.:]")
HIDDEN = "[…]"


@lru_cache(maxsize=65536)
def words(text: str) -> tuple[str, ...]:
    """Without case, accents or apostrophes."""
    apart = unicodedata.normalize("NFKD", APOSTROPHES.sub("", text)).casefold().translate(PLAIN)
    return tuple(re.findall(r"[^\W_]+", "".join(c for c in apart if not unicodedata.combining(c))))


def is_found(wanted: str, student: Student) -> bool:
    """Whether each word, in any order, is part of the student's name or of one of their ids."""
    known = ["".join(words(text)) for text in (student.name, student.id, *student.ids.values())]
    if address := re.search(r"[^\s<:]+@[^\s>,;]*", wanted):
        return any(address[0].casefold() in each.casefold() for each in _ids(student))
    return all(any(word in text for text in known) for word in words(wanted))


def without_names(text: str) -> str:
    """While names are hidden, a note without the names, ids and file names that it quotes."""
    if not names_hidden():
        return text
    names, ids = _of_the_class()

    def hidden(token: re.Match[str]) -> str:
        word = token[0].removesuffix("'s").removesuffix("’s")
        # "Day" and "Long" are names, but "1 day late" must stay.
        is_name = not (word.islower() and word.isalpha()) and not names.isdisjoint(words(word))
        is_id = word.strip("'\"`‘’") in ids and not (word.isdecimal() and len(word) < 3)
        return HIDDEN if is_name or is_id or FILE_OR_ADDRESS.search(word) else token[0]

    return TOKEN.sub(hidden, _without_file_names(text))


def _without_file_names(text: str) -> str:
    """These may hold spaces, and a name in any spelling."""
    for name in g.spaced_file_names:
        text = text.replace(name, HIDDEN)
    return text


def _ids(student: Student) -> tuple[str, ...]:
    return (student.id, *student.ids.values(), *student.handed_in_as)


def _of_the_class() -> tuple[set[str], set[str]]:
    """The words of all names, and all ids: a note about one student may name another."""
    if "identities" not in g:
        entries = people.entries(book(), assignment().name)
        handed_in = [entry.submission for entry in entries if entry.submission]
        known = [entry.student for entry in entries] + [s.owner for s in handed_in if s.owner]
        names = {word for each in known for word in words(each.name) if not word.isdecimal()}
        g.identities = {n for n in names if len(n) > 1}, {i for each in known for i in _ids(each)}
        g.spaced_file_names = {each.file_name for each in handed_in if " " in each.file_name}
    found: tuple[set[str], set[str]] = g.identities
    return found
