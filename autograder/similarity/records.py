"""What a comparison takes, and what it gives."""

from enum import StrEnum
from typing import Literal

from autograder.model.records import Record


class Part(Record, frozen=True, gc=False):
    """A cell, or the piece of one that belongs to an answer."""

    cell: int  # counted from 1, over cells of every kind
    kind: Literal["code", "markdown", "raw"]
    source: str


class Answer(Record, frozen=True, gc=False):
    question: str
    parts: tuple[Part, ...]
    mistake: str = ""  # the id of a failed answer's group; empty if it passed or is blank
    mistake_title: str = ""


class Work(Record, frozen=True, gc=False):
    """One submission. A group that handed in one notebook is one of these."""

    id: str
    answers: tuple[Answer, ...]  # at most one for each question
    teams: frozenset[str] = frozenset()  # works that share one of these are not compared
    earlier: bool = False  # from an earlier term: two such works are not compared


class Shares(StrEnum):
    ANSWER = "answer"  # all of the code, but for names, layout and the like
    CODE = "code"  # some of it
    NAMES = "names"  # that the students chose
    COMMENT = "comment"
    SENTENCE = "sentence"
    MISTAKE = "mistake"


class Line(Record, frozen=True, order=True, gc=False):
    cell: int
    line: int  # counted from 1, in the `source` of the part with that cell


class Evidence(Record, frozen=True):
    shares: Shares
    others: int  # how many works besides these two have it
    lines_a: tuple[Line, ...] = ()
    lines_b: tuple[Line, ...] = ()
    text: str = ""  # a mistake's title, or the names. Students' text: escape it


class Match(Record, frozen=True):
    """What two answers to one question share, the most telling first."""

    question: str
    score: float
    evidence: tuple[Evidence, ...]


class Pair(Record, frozen=True):
    a: str  # `Work.id`; never one from an earlier term
    b: str
    score: float  # higher is less likely by chance. It ranks pairs, and is no probability
    matches: tuple[Match, ...]  # the most telling first
    identical: bool = False  # every answer is the same, but for names, layout and the like
