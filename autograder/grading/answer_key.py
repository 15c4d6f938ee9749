"""The author's own code: the solution's cells, and the known right and wrong answers."""

from typing import Literal

from autograder.model.records import Record

AnswerKind = Literal["right", "wrong", "hardcoded"]
FRAME = "Your answer behaves like one with this known mistake, though your code may differ:"


class Step(Record, frozen=True):
    """One code cell of the master."""

    source: str
    place: str
    question: str = ""  # the one it stands in
    is_answer: bool = False


class KnownAnswer(Record, frozen=True):
    question: str
    kind: AnswerKind
    name: str
    hint: str
    source: str  # takes the place of the question's answer cells
    place: str

    @property
    def framed_hint(self) -> str:
        """The hint as a student reads it. Its author knew this code, but not the student's."""
        return self.hint and f"{FRAME}\n\n{self.hint}"
