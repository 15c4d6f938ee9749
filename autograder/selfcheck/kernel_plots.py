"""The plots that a student's own kernel has drawn, in any order, and whose question each is."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from autograder.model.records import Notebook, Question
from autograder.notebooks.code import equivalence_key, segments
from autograder.notebooks.plot_cells import owners_of, plot_name
from autograder.probe.cell_plots import is_drawn, read_figures
from autograder.probe.matplotlib_internals import noting_figures
from autograder.selfcheck.outline import Outline

MAX_KEPT = 100

# One for each shell, since the cell that makes `grader` is run again and again.
_watchers: "dict[int, KernelPlots]" = {}


@dataclass
class _Drawing:
    source: str
    cell_id: str | None  # not every front end sends one
    figures: Collection[Figure]
    checked_as: str = ""  # the question that was checked next


class KernelPlots:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._drawings: list[_Drawing] = []
        self._running: _Drawing | None = None
        self._noting = ExitStack()

    def begin_cell(self, info: Any) -> None:
        self.end_cell()
        cell_id = getattr(info, "cell_id", None)
        self._drawings = [d for d in self._drawings if not cell_id or d.cell_id != cell_id]
        figures = self._noting.enter_context(noting_figures())
        self._running = _Drawing(info.raw_cell, cell_id, figures)

    def end_cell(self, _result: object = None) -> None:
        self._noting.close()
        ran, self._running = self._running, None
        if ran and ran.figures:
            given = map(equivalence_key, self.outline.given_code)
            if equivalence_key(ran.source) not in given:
                self._drawings = [*self._drawings[-MAX_KEPT:], ran]

    @contextmanager
    def named(
        self, questions: Sequence[Question], saved: Notebook | None, namespace: dict[str, Any]
    ) -> Iterator[None]:
        """Inside, the namespace holds the plots of these questions."""
        self.end_cell()  # the plot may stand above the check, in the same cell
        in_saved: dict[str, set[str]] = {}
        if saved:
            pieces = segments(saved)
            owners = owners_of(saved, pieces, self.outline.questions)
            for piece, owner in zip(pieces, owners, strict=True):
                key = equivalence_key(saved.cells[piece.cell - 1].source)
                in_saved.setdefault(key, set()).update({owner} - {""})
        for drawing in self._drawings if len(questions) == 1 else ():
            drawing.checked_as = drawing.checked_as or questions[0].id

        def owners_by(drawing: _Drawing) -> set[str]:
            if drawing.cell_id in self.outline.cell_questions:
                return {self.outline.cell_questions[drawing.cell_id]}
            return in_saved.get(equivalence_key(drawing.source)) or {drawing.checked_as}

        names = {plot_name(question.id): question.id for question in questions if question.plot}
        for name, question in names.items():
            own = [each for each in self._drawings if question in owners_by(each)]
            for drawing in reversed(own or [d for d in self._drawings if owners_by(d) == {""}]):
                drawn = read_figures(drawing.figures)
                namespace.setdefault(name, drawn)
                if is_drawn(drawn):
                    namespace[name] = drawn
                    break
        try:
            yield
        finally:
            for name in names:
                namespace.pop(name, None)


def watch_plots(namespace: dict[str, Any], outline: Outline) -> KernelPlots | None:
    """None unless some question's answer is a plot."""
    if "get_ipython" not in namespace or not any(each.plot for each in outline.questions):
        return None
    shell = namespace["get_ipython"]()
    if id(shell) not in _watchers:
        watcher = _watchers[id(shell)] = KernelPlots(outline)
        shell.events.register("pre_run_cell", watcher.begin_cell)
        shell.events.register("post_run_cell", watcher.end_cell)
    _watchers[id(shell)].outline = outline
    return _watchers[id(shell)]
