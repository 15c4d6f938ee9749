"""What `finder` and its processes tell each other."""

from autograder.model.records import Record


class Task(Record, frozen=True):
    question: str
    lines: frozenset[int]  # of its solution: those to edit
    start: int = 0  # the number of the first edit to try


class WeakSpot(Record, frozen=True):
    """An edit to the solution that keeps full marks, and the evidence that it is wrong."""

    question: str
    line: int  # of the question's solution
    change: str  # the lines that go and come, as in a diff
    evidence: str
    rank: int  # the lower, the more usual is the input
