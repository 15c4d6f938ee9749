"""What the student's kernel has run, and which of it a saved notebook lacks."""

import ast
import time
from collections.abc import Iterable, Mapping
from typing import Any

from autograder.model.records import Notebook, Question
from autograder.notebooks.code import Statement, parse, statements

# One for each shell, since the cell that makes `grader` is run again and again.
_histories: "dict[int, History]" = {}


class History:
    def __init__(self, cells: list[str]) -> None:
        self._cells = cells  # IPython's own list, which grows
        self._ended: list[float] = []
        self._last_look: tuple[float | None, int] = None, 0

    def note_time(self, _result: object = None) -> None:
        self._ended += [time.time()] * (len(self._cells) - len(self._ended))

    def shared_with(self, saved: Notebook) -> int:
        """How many different statements were both run here and saved there."""
        return len({_form(each) for each, _ in self._statements()} & _forms(saved))

    def unsaved(self, saved: Notebook, saved_at: float) -> list[Statement]:
        """What was run after the save and is not in it. Saving again always empties this."""
        # A disk's clock may be behind. A new time shows a save since we last looked, even so.
        looked_at, cells = self._last_look
        if looked_at not in (None, saved_at):
            self._ended[:cells] = [0.0] * len(self._ended[:cells])
        self._last_look = saved_at, len(self._cells)
        on_disk, ran = _forms(saved), self._statements()
        last = {name: each for each, _ in ran for name in each.binds}
        return [
            each
            for each, ended in ran
            if ended > saved_at and _form(each) not in on_disk and "grader" not in each.uses
            if not each.binds or any(last[name] is each for name in each.binds)
        ]

    def affected(self, questions: Iterable[Question], changes: list[Statement]) -> list[str]:
        """The questions whose answer, or anything that it draws on, these statements define."""
        last = {name: each for each, _ in self._statements() for name in each.binds}
        changed = {name for each in changes for name in each.binds}

        def drawn_on(names: set[str]) -> set[str]:
            while more := {n for name in names & last.keys() for n in last[name].uses} - names:
                names |= more
            return names

        return [each.id for each in questions if drawn_on(set(each.defines)) & changed]

    def _statements(self) -> list[tuple[Statement, float]]:
        self.note_time()
        ran = zip(self._cells, self._ended, strict=False)
        return [(each, ended) for source, ended in ran for each in statements(source)]


def history_of(namespace: Mapping[str, Any]) -> History:
    shell = namespace["get_ipython"]() if "get_ipython" in namespace else None
    if shell is None:
        return History([])
    cells = shell.history_manager.input_hist_raw
    if id(cells) not in _histories:
        history = _histories[id(cells)] = History(cells)
        if hasattr(shell, "events"):
            shell.events.register("post_run_cell", history.note_time)
    return _histories[id(cells)]


def _forms(notebook: Notebook) -> set[str]:
    code = (cell.source for cell in notebook.cells if cell.kind == "code")
    return {_form(each) for source in code for each in statements(source)}


def _form(statement: Statement) -> str:
    """The same whatever the comments and the layout."""
    tree = parse(statement.source)
    return ast.dump(tree) if tree else statement.source.strip()
