"""Whether a notebook was made for this assignment, by its metadata and the names it defines."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from autograder.model.records import Assignment, Notebook
from autograder.notebooks.code import definitions


class Fit(NamedTuple):
    answered: int = 0  # of this assignment's names, those defined without a placeholder
    labelled: bool = False  # its metadata names this assignment
    blank: bool = False
    made_for: str = ""  # another assignment, if it must not be graded as this one


class Judge:
    def __init__(self, assignment: Assignment, others: Sequence[Assignment]) -> None:
        self.assignment = assignment
        self.own = _names(assignment)
        self.others = {o.name: _names(o) for o in others if o.name != assignment.name}
        # An otter zip without an `assignment_name` is called by its stem, which no notebook knows.
        self.label = assignment.name if self.own else assignment.otter_config.get("assignment_name")
        known = sorted((name, sorted(names)) for name, names in self.others.items())
        self.basis = sha256(repr((self.label, sorted(self.own), known)).encode()).hexdigest()[:16]

    def fit(self, notebook: Notebook) -> Fit:
        defined, answered = _definitions(notebook)
        answered &= self.own
        otters = self.assignment.otter_config.get("assignment_name")
        labelled = notebook.assignment in (self.label, otters)
        untouched = notebook.code_digest == self.assignment.starter
        blank = untouched or not (answered if self.own else defined)
        made_for = "" if labelled else self._made_for(notebook.assignment, defined, answered)
        return Fit(len(answered if self.own else defined), labelled, blank, made_for)

    def _made_for(self, label: str, defined: set[str], answered: set[str]) -> str:
        if label and self.label:
            # Answers pasted into another starter count, and so does a lab that holds this part.
            theirs = self.others.get(label, set())
            return "" if (answered if self.own <= theirs else answered - theirs) else label[:100]
        if defined & self.own or not self.own:
            return ""
        shared = {name: len(defined & names) for name, names in self.others.items()}
        likely = [name for name, count in shared.items() if count >= 2]
        # The part, rather than the lab that includes it, unless the notebook goes beyond it.
        return max(likely, key=lambda name: (shared[name], -len(self.others[name])), default="")


def _names(assignment: Assignment) -> set[str]:
    return {name for question in assignment.questions for name in question.defines}


def _definitions(notebook: Notebook) -> tuple[set[str], set[str]]:
    defined: set[str] = set()
    answered: set[str] = set()
    for source in (cell.source for cell in notebook.cells if cell.kind == "code"):
        for names, is_placeholder in definitions(source):
            defined |= names
            if not is_placeholder:
                answered |= names
    return defined, answered
