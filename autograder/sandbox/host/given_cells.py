"""The starter's first cells, run once in a template from which later notebooks' kernels are forked.

A template is a locked-down kernel that has run only the instructor's code, on the assignment's
data alone. Whenever a fork of it might differ from a kernel that ran the cells anew, they are.
"""

import copy
import re
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple, TypeGuard

from msgspec import msgpack, structs

from autograder.sandbox.host import personal_cells, steady_cells
from autograder.sandbox.host.kernel import Kernel
from autograder.sandbox.host.process_state import ProcessState, files_to_reopen
from autograder.sandbox.host.session import Ran, Session
from autograder.sandbox.host.supplied_files import SuppliedFiles
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.messages import (
    CopyTemplate,
    DropTemplate,
    RunCell,
    SandboxError,
    StartKernel,
)

MAX_TEMPLATES = 3  # each may hold a large table
ADDRESS = re.compile(r"\b0x[0-9a-f]{6,}")

# How a kernel was started, and then each request, so a cell's number counts as well as its code.
Key = tuple[bytes, ...]


class _Step(NamedTuple):
    """A cell in a template, and what the session had left after it."""

    ran: Ran
    seconds: float
    text_left: int
    images_left: int


@dataclass
class _Template:
    start: CopyTemplate
    steps: list[_Step]
    code: str  # of its cells, and of the supplied modules that they import


class Given:
    """What an assignment gives every notebook: its data, and the cells that need no answer."""

    def __init__(self, parent: WarmParent, data: dict[str, bytes], cells: Collection[str]) -> None:
        self.parent = parent
        self.supplied = SuppliedFiles(parent.folder, data)
        # Only Landlock can keep a kernel from the process that it was forked from.
        self.cells = frozenset(cells if parent.setup.protection == "landlock" else ())
        self.templates: dict[Key, _Template] = {}
        self._shareable: dict[Key, Key] = {}  # the first part of each, as far as is known
        self._seen: Counter[Key] = Counter()
        self._wanted: tuple[StartKernel, list[Ran]] | None = None

    def is_personal(self, request: object) -> TypeGuard[RunCell]:
        if not isinstance(request, RunCell) or request.is_test or request.plots:
            return False
        source = request.source
        return source not in self.cells and personal_cells.names_set(source) is not None

    def as_shared(self, cells: Sequence[Ran]) -> list[Ran]:
        """With a stand-in for each personal cell."""
        return [
            replace(ran, request=personal_cells.stand_in(ran.request))
            if self.is_personal(ran.request)
            else ran
            for ran in cells
        ]

    def are_blind(self, cells: Sequence[Ran]) -> bool:
        """Whether the given ones of these cells do the same without the personal ones."""
        if not (personal := [ran.request.source for ran in cells if self.is_personal(ran.request)]):
            return True
        given = [source for source in _sources(cells) if source in self.cells]
        modules = steady_cells.modules_used(given, self.supplied.files).values()
        preludes = (ran.request.prelude for ran in cells if isinstance(ran.request, RunCell))
        seen = personal_cells.names_seen((*given, *preludes), tuple(modules))
        names = (personal_cells.names_set(source) or () for source in personal)
        return seen is not None and all(map(seen.isdisjoint, names))

    def note(self, start: StartKernel, opening: Sequence[Ran]) -> None:
        """A notebook began with these given cells. If that is usual, the next gets a template."""
        opening = self.as_shared(self._worth_sharing(opening))
        key = _key(start, opening)
        if key not in self._shareable:
            steady = steady_cells.steady_count(_sources(opening), self.supplied.files)
            self._shareable[key] = _key(start, self._worth_sharing(opening[:steady]))
        while self._shareable.setdefault(key, key) != key:
            key = self._shareable[key]
        if len(key) == 1:
            return
        self._seen[key] += 1
        if key not in self.templates and self._seen[key] >= self._sightings_needed():
            self._wanted = start, list(map(copy.copy, opening[: len(key) - 1]))

    def make_template(self) -> None:
        """If one is wanted. No kernel may be running."""
        if not self._wanted:
            return
        (start, opening), self._wanted = self._wanted, None
        if len(self.templates) >= MAX_TEMPLATES:
            self.drop(min(self.templates, key=self._seen.__getitem__))
        while opening and (key := _key(start, opening)) not in self.templates:
            maker = _Maker(self, start)
            if template := maker.make(opening):
                self.templates[key] = template
            else:
                opening = self._worth_sharing(opening[: maker.fit])
                self._shareable[key] = _key(start, opening)

    def drop(self, key: Key) -> None:
        self.parent.ask(DropTemplate(self.templates.pop(key).start.pid))

    def free_memory(self) -> None:
        """The next notebook runs with no template beside it. No kernel may be running."""
        self._wanted = None
        for key in list(self.templates):
            self.drop(key)

    def _worth_sharing(self, opening: Sequence[Ran]) -> list[Ran]:
        """As many as end with a given cell, and are blind to the personal ones among them."""
        first = list(opening)
        while first and (self.is_personal(first[-1].request) or not self.are_blind(first)):
            first.pop()
        return first

    def _sightings_needed(self) -> int:
        """More for each further template, which has to earn its making and its memory."""
        if len(self.templates) < MAX_TEMPLATES:
            return 1 + len(self.templates)
        return 2 * min(self._seen[key] for key in self.templates)


class GivenSession(Session):
    """It has no kernel for as long as a template has the answer to each cell."""

    def __init__(self, given: Given, files: dict[str, bytes], **options: Any) -> None:
        super().__init__(given.parent, files, supplied=given.supplied, **options)
        self._given = given
        self._is_opening = bool(given.cells)
        self._fits: dict[Key, bool] = {}
        self._is_stepping = False
        self._first_check: int | None = None  # how many cells had run by then

    def another(self) -> "GivenSession":
        fresh = GivenSession(self._given, self._own)
        fresh._start = self._start
        return fresh

    def kernel(self) -> Kernel:
        # An answer may look like a personal cell. A template must not go past its check.
        if not self._is_stepping and self._first_check is None:
            self._first_check = len(self.history)
        return super().kernel()

    def _step(self, ran: Ran) -> Ran:
        self._is_stepping = True
        try:
            return self._look_up_or_run(ran)
        finally:
            self._is_stepping = False

    def _look_up_or_run(self, ran: Ran) -> Ran:
        if self._is_opening and not self._is_given(ran):
            self._is_opening = False
            first = self.history[: self._first_check]
            opening = list(takewhile(lambda r: self._is_given(r) and _went_well(r), first))
            if not self._start.libraries and self._is_unmoved_by_own_files(_code(self, opening)):
                self._given.note(self._start, opening)
        if not self._is_opening or self._kernel:
            return super()._step(ran)
        if not self.history:
            self._given.make_template()
        cells = [*self.history, ran]
        found = (t for key, t in self._templates() if self._begins(key, self._start, cells))
        if not (template := next(found, None)):
            return super()._step(ran)
        done, seconds, self._text_left, self._images_left = template.steps[len(self.history)]
        ran = replace(done, request=ran.request, cases=ran.cases, checks=[], began=time.monotonic())
        self._spent += seconds
        self._replay_is_ours = True
        self.history.append(ran)
        return ran

    @property
    def ready_made(self) -> list[Ran]:
        return next((self.history[: len(each.steps)] for _, each in self._templates_passed()), [])

    def _new_kernel(self) -> tuple[Kernel, int]:
        for key, template in self._templates_passed():
            start = structs.replace(template.start, figures=self._start.figures)
            cells = (ran.request for ran in self.history[: len(template.steps)])
            own = (cell for cell in cells if self._given.is_personal(cell))
            personal = {personal_cells.stand_in(cell).source: cell.source for cell in own}
            try:
                kernel = Kernel(self.parent, start, self._supplied, self._own, personal)
            except SandboxError:  # Linux may have ended it, for its memory
                self._given.drop(key)
                continue
            self._spent += sum(step.seconds for step in template.steps)
            return kernel, len(template.steps)
        return super()._new_kernel()

    def _templates_passed(self) -> list[tuple[Key, _Template]]:
        """Those that have run just our first cells. A fork can stop rendering, but not begin."""
        starts = self._start, structs.replace(self._start, figures=True)
        return [
            (key, template)
            for key, template in self._templates()
            if len(self.history) >= (count := len(template.steps))
            and any(self._begins(key, start, self.history[:count]) for start in starts)
        ]

    def _begins(self, key: Key, start: StartKernel, cells: Sequence[Ran]) -> bool:
        """Whether the template with this key began by doing what these cells would."""
        ours = _key(start, self._given.as_shared(cells))
        return key[: len(ours)] == ours and self._given.are_blind(cells)

    def _is_given(self, ran: Ran) -> bool:
        request = ran.request
        is_cell = isinstance(request, RunCell) and not request.is_test
        return is_cell and (request.source in self._given.cells or self._given.is_personal(request))

    def _templates(self) -> list[tuple[Key, _Template]]:
        """Those that the student's own files allow, the longest first."""
        templates = self._given.templates
        for key in templates.keys() - self._fits.keys():
            self._fits[key] = self._is_unmoved_by_own_files(templates[key].code)
        fitting = (pair for pair in templates.items() if self._fits[pair[0]])
        return sorted(fitting, key=lambda pair: -len(pair[0]))

    def _is_unmoved_by_own_files(self, code: str) -> bool:
        return steady_cells.are_out_of_sight(self._own, code, self._supplied.files)


class _Maker(Session):
    def __init__(self, given: Given, start: StartKernel) -> None:
        super().__init__(given.parent, {}, supplied=given.supplied)
        self._start = structs.replace(start, is_template=True)
        self.fit = 0  # how many of the cells would make a template

    def make(self, opening: Sequence[Ran]) -> _Template | None:
        """`opening` is what the cells did in a notebook. They have to do the same again."""
        try:
            with suppress(SandboxError, OSError):
                return self._make(opening)
            self.fit = min(self.fit, len(opening) - 1)
            return None
        finally:
            self.close()

    def _make(self, opening: Sequence[Ran]) -> _Template | None:
        kernel, folder = self.kernel(), self.parent.folder
        at_first = ProcessState.of(kernel.pid, folder)
        steps: list[_Step] = []
        for before in opening:
            spent = self._spent
            ran = self._step(Ran(before.request))
            if not (self.is_running(kernel) and _went_well(ran) and _shown(ran) == _shown(before)):
                return None
            steps.append(_Step(ran, self._spent - spent, self._text_left, self._images_left))
            reopen = files_to_reopen(kernel.pid, folder, at_first)
            if reopen is not None and self._supplied.are_all_there_is():
                self.fit = len(steps)
        if reopen is None or self.fit < len(opening):
            return None
        self._kernel = None
        kernel.keep_as_template()
        return _Template(CopyTemplate(kernel.pid, reopen), steps, _code(self, opening))


def _key(start: StartKernel, cells: Sequence[Ran]) -> Key:
    return msgpack.encode(start), *(b"" if c.lost else msgpack.encode(c.request) for c in cells)


def _sources(cells: Sequence[Ran]) -> list[str]:
    return [ran.request.source for ran in cells]


def _code(session: Session, cells: Sequence[Ran]) -> str:
    modules = steady_cells.modules_used(_sources(cells), session.files)
    return "\n".join([*_sources(cells), *modules.values()])


def _went_well(ran: Ran) -> bool:
    """A library that is missing is so for everyone. A file that is missing may not be."""
    is_whole = not (ran.error or ran.lost or ran.tasks or ran.checks)
    return is_whole and all(obstacle.module for obstacle in ran.obstacles)


def _shown(ran: Ran) -> object:
    outputs = [(each.kind, ADDRESS.sub("", each.text), each.image) for each in ran.outputs]
    return outputs, ran.notes, ran.obstacles
