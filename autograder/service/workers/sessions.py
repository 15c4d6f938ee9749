"""A worker's sessions. `verify` checks a notebook under several seeds, and its cells run once."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from autograder.formats.protocol import Job
from autograder.notebooks.code import Segment
from autograder.sandbox.host.given_cells import Given, GivenSession
from autograder.sandbox.host.session import Cases, Ran

Libraries = tuple[tuple[str, ...], ...]


class Sessions:
    def __init__(self, given: Given) -> None:
        self.given = given
        self._kept: tuple[object, _Repeatable] | None = None

    @contextmanager
    def open(self, job: Job, libraries: Libraries, *, pass_over: bool) -> Iterator[GivenSession]:
        key = job.notebook, job.files, job.only, job.figures, libraries, pass_over
        session: GivenSession
        if self._kept and self._kept[0] == key:
            session, self._kept = self._kept[1], None
            session.met_in_calls.clear()  # not sooner: the last run's doubts were made from it
        else:
            self._drop()
            session = (_Repeatable if job.comes_again else GivenSession)(
                self.given, job.files, libraries=libraries, pass_over=pass_over, figures=job.figures
            )
        try:
            yield session
            if job.comes_again and isinstance(session, _Repeatable) and session.rewind():
                self._kept = key, session
        finally:
            if not self._kept:
                session.close()

    def free_memory(self) -> None:
        self._drop()
        self.given.free_memory()

    def _drop(self) -> None:
        kept, self._kept = self._kept, None
        if kept:
            kept[1].close()


class _Repeatable(GivenSession):
    """A check leaves nothing behind in a kernel that outlives it, so it can be checked again."""

    def __init__(self, given: Given, files: dict[str, bytes], **options: object) -> None:
        super().__init__(given, files, **options)
        self._cells: list[Ran] = []
        self._to_repeat = deque[Ran]()
        self._after_cells = self._kernel, self._spent

    def run_cell(self, segment: Segment, prelude: str = "", cases: Cases | None = None) -> Ran:
        if self._to_repeat:
            return self._to_repeat.popleft()
        self._cells.append(super().run_cell(segment, prelude, cases))
        self._after_cells = self._kernel, self._spent
        return self._cells[-1]

    def rewind(self) -> bool:
        """To the end of its cells, unless something was stopped or left running."""
        kernel, spent = self._after_cells
        is_calm = not (self.killed_outright or any(ran.lost or ran.tasks for ran in self.history))
        if not (kernel and self.is_running(kernel) and is_calm):
            return False
        self._spent, self._to_repeat = spent, deque(self._cells)
        return True
