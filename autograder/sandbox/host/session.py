"""One notebook in the sandbox. After a fatal cell, the others are replayed without it."""

import copy
import re
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from msgspec.structs import astuple, replace

from autograder.model.records import CellError, Counterexample, Output
from autograder.notebooks.code import Segment
from autograder.probe.link import MAX_MESSAGE_LENGTH, MAX_NAME_LENGTH, Stopped
from autograder.sandbox.host.kernel import Kernel, crash, receive, send
from autograder.sandbox.host.supplied_files import SuppliedFiles
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.host.watch_usage import out_of_memory
from autograder.sandbox.messages import (
    MAX_IMAGE_BYTES,
    NOTEBOOK_SEED,
    CellRan,
    CheckAsked,
    Obstacle,
    Resume,
    RunCell,
    RunOtterCase,
    StartKernel,
    Tested,
)

SECONDS_TO_OBEY = 0.5
SECONDS_IN_OVERTIME = 2
MAX_CHECKS_IN_A_CELL = 1000
ONLY_A_CHECK = re.compile(r"""\s*(grader\.check\(["'][\w.-]+["']\)\s*)?""")
CUT = "The output was too long, and was cut."

Cases = Callable[[str], Sequence[RunOtterCase]]  # those of the otter test with this name


class _CaseWasFatal(Exception):
    """The cell that asked for it has to run again, without it."""


@dataclass
class Ran:
    """What a cell did. It changes if the cell is later found to be fatal."""

    request: RunCell | RunOtterCase
    outputs: tuple[Output, ...] = ()
    error: CellError | None = None
    notes: tuple[str, ...] = ()
    tasks: int = 0  # the processes and threads, besides the kernel, when it ended
    began: float = field(default_factory=time.monotonic)
    lost: bool = False
    obstacles: tuple[Obstacle, ...] = ()
    tested: Tested | None = None
    timed_out: bool = False
    cases: Cases | None = None
    # Each call of `grader.check` while it ran: the test's name, and what each case did.
    checks: list[tuple[str, list["Ran"]]] = field(default_factory=list)

    def lose(self, stop: Stopped, line: int | None = None) -> None:
        self.lost, self.timed_out = True, stop.why == "timeout"
        self.error = CellError("Stopped", f"This cell {stop}.", line)

    def lose_for_its_background(self, stop: Stopped) -> None:
        self.lose(Stopped(stop.why, f"left work running, which {stop}"))


class Session:
    def __init__(
        self,
        parent: WarmParent,
        files: dict[str, bytes],
        seed: int = NOTEBOOK_SEED,
        *,
        libraries: tuple[tuple[str, ...], ...] = (),
        pass_over: bool = True,
        figures: bool = True,
        supplied: SuppliedFiles | None = None,
    ) -> None:
        """The notebook can read `seed`. Without `pass_over`, every error stops its cell."""
        self.limits = parent.limits
        self.killed_outright = False  # perhaps by the host and not by the student
        self.met_in_calls: list[Obstacle] = []
        self.parent = parent
        self._supplied = supplied or SuppliedFiles(parent.folder, {})
        self._own = {name: files[name] for name in files if name not in self._supplied.files}
        self.files = files | self._supplied.files
        self._start = StartKernel(seed, libraries, pass_over, figures)
        self._kernel: Kernel | None = None
        self.history: list[Ran] = []
        self._spent = 0.0
        self._spent_on_replays = 0.0  # those that the notebook's own fatal errors called for
        self._replay_is_ours = False
        self._text_left = self.limits.text_kb * 1024
        self._images_left = MAX_IMAGE_BYTES

    def another(self) -> "Session":
        """A new session with the same files, in which nothing has run. The caller closes it."""
        fresh = Session(self.parent, self._own, supplied=self._supplied)
        fresh._start = self._start
        return fresh

    @contextmanager
    def aside(self, cells: Sequence[Ran]) -> Iterator["Session"]:
        """A session in which only these of our cells have run, and of which nothing comes back.

        Its kernel and folder are destroyed afterwards, so it may be shown what no report may hold.
        """
        other, wanted = self.another(), {id(ran.request) for ran in cells}
        other._start = replace(other._start, figures=False)
        other.history = [copy.copy(ran) for ran in self.history if id(ran.request) in wanted]
        if len(other.history) == len(self.history):
            other._kernel, self._kernel = self._kernel, None
        self.start_afresh()
        try:
            yield other
        finally:
            other.close()

    def run_cell(self, segment: Segment, prelude: str = "", cases: Cases | None = None) -> Ran:
        """With `cases`, each `grader.check` runs its otter test there and then."""
        where = segment.cell, segment.source, segment.first_line
        ran = Ran(
            RunCell(*where, self._room, prelude, cases is not None, segment.plots), cases=cases
        )
        does_nothing = ONLY_A_CHECK.fullmatch(segment.source) and not prelude and not cases
        return ran if does_nothing else self._step(ran)

    def run_test_cell(self, segment: Segment, prelude: str = "") -> Ran:
        """A cell that is itself a test, as nbgrader's are."""
        where = segment.cell, segment.source, segment.first_line
        return self._step(Ran(RunCell(*where, 0, prelude, is_test=True)))

    def run_otter_case(self, request: RunOtterCase) -> Ran:
        """In the kernel itself, as later tests may count on what this one does."""
        return self._step(Ran(request))

    @property
    def _room(self) -> int:
        """Half of the text that is left, so that one flood leaves room for later cells."""
        return self._text_left // 2

    def _step(self, ran: Ran) -> Ran:
        while True:
            try:
                if self._spent > 2 * self.limits.notebook_seconds:
                    raise self._out_of_time()
                self._run(self.kernel(), ran, self._allowance(self.limits.cell_seconds))
            except _CaseWasFatal:
                continue
            except Stopped as stop:
                if self.blame_background(stop):
                    continue
                ran.lose(stop)
            self.history.append(ran)
            return ran

    def kernel(self) -> Kernel:
        """The kernel, brought back to where the notebook stands if it was ended."""
        while self._kernel is None:
            if self._spent + self._spent_on_replays > 4 * self.limits.notebook_seconds:
                raise self._out_of_time()
            spent = self._spent
            self._kernel, done = self._new_kernel()
            try:
                self._replay(self._kernel, self.history[done:])
            finally:
                # A replay takes nothing from the time that later cells and calls are allowed.
                self._spent_on_replays += 0 if self._replay_is_ours else self._spent - spent
                self._spent, self._replay_is_ours = spent, False
        return self._kernel

    @property
    def ready_made(self) -> list[Ran]:
        """Our first cells, as far as a new kernel has run them already."""
        return []

    def _new_kernel(self) -> tuple[Kernel, int]:
        """With how many of our cells it has run already."""
        return Kernel(self.parent, self._start, self._supplied, self._own), 0

    def _replay(self, kernel: Kernel, cells: Sequence[Ran]) -> None:
        for ran in cells:
            try:
                if not ran.lost:
                    self._execute(kernel, ran, self.limits.cell_seconds)
            except _CaseWasFatal:
                return
            except Stopped as stop:
                # It finished before, so the cause is more likely what was already running.
                above = [each for each in self._left_running() if each.began < ran.began]
                if above and stop.why != "timeout":
                    above[-1].lose_for_its_background(self.end(stop))
                else:
                    ran.lose(self.end(stop))
                return

    def is_running(self, kernel: Kernel) -> bool:
        return self._kernel is kernel

    def start_afresh(self) -> None:
        """Throws away what a check did to the kernel or its folder, at no cost to the student."""
        self._replay_is_ours = True
        self.close()

    def end(self, stop: Stopped) -> Stopped:
        """Ends the kernel, and says why as well as can now be known."""
        return self.explain(stop, self.close())

    def explain(self, stop: Stopped, exit_code: int) -> Stopped:
        if stop.why != "crashed":
            return stop
        self.killed_outright |= exit_code == -signal.SIGKILL
        return crash(exit_code)

    def close(self) -> int:
        kernel, self._kernel = self._kernel, None
        return kernel.end() if kernel else 0

    @contextmanager
    def timed(self, kernel: Kernel, seconds: float) -> Iterator[None]:
        kernel.watch.start(seconds)
        try:
            yield
        finally:
            self._spent += kernel.watch.elapsed

    @property
    def call_allowance(self) -> float:
        return self._allowance(self.limits.call_seconds)

    @property
    def has_background_work(self) -> bool:
        return bool(self._left_running())

    def _allowance(self, seconds: float) -> float:
        """Once the notebook's time is spent, quick answers further down still count."""
        overtime = self._spent > self.limits.notebook_seconds
        return min(seconds, SECONDS_IN_OVERTIME) if overtime else seconds

    def _out_of_time(self) -> Stopped:
        seconds = self.limits.notebook_seconds
        return Stopped("timeout", f"was not run: the notebook had used up its {seconds:g} seconds")

    def blame_background(self, stop: Stopped) -> bool:
        """Whether work that a cell left running does this by itself. If so, that cell is lost."""
        suspects = self._left_running()
        if stop.why == "timeout" or not suspects:
            return False
        seconds = min(time.monotonic() - suspects[-1].began + 0.5, self.limits.cell_seconds)
        wait = f"__import__('select').select([], [], [], {seconds})"
        idle = Ran(RunCell(0, "", 1, 0, prelude=wait))
        try:
            self._execute(self.kernel(), idle, self.limits.cell_seconds)
        except Stopped as again:
            if self.end(again).why != "timeout":
                suspects[-1].lose_for_its_background(again)
        return suspects[-1].lost

    def _left_running(self) -> list[Ran]:
        """The cells since which something new has been running."""
        kept = [ran for ran in self.history if not ran.lost]
        tasks_before = [0, *(ran.tasks for ran in kept)]
        return [ran for ran, before in zip(kept, tasks_before, strict=False) if ran.tasks > before]

    def _run(self, kernel: Kernel, ran: Ran, seconds: float) -> None:
        try:
            reply = self._execute(kernel, ran, seconds)
        except Stopped as stop:
            interrupted = self._interrupt(kernel) if stop.why == "timeout" else None
            if interrupted is None:
                raise self.end(stop) from None
            self._keep(ran, interrupted, kernel.watch.take_printed())
            ran.lose(stop, interrupted.error.line if interrupted.error else None)
            if interrupted.left_running or interrupted.out_of_memory:
                self.close()
        else:
            self._keep(ran, reply, kernel.watch.take_printed())
            ran.tasks = kernel.watch.tasks - 1 if reply.left_running else 0

    def _execute(self, kernel: Kernel, ran: Ran, seconds: float) -> CellRan:
        kernel.watch.take_printed()
        message: object = ran.request
        for turn in range(MAX_CHECKS_IN_A_CELL):
            with self.timed(kernel, seconds):
                send(kernel.channel, message)
                reply = receive(kernel.channel, CellRan | CheckAsked if ran.cases else CellRan)
                if isinstance(reply, CellRan):
                    kernel.watch.check_after(left_running=reply.left_running)
                    if reply.out_of_memory:
                        raise out_of_memory(self.limits)
                    return reply
            self._run_test(kernel, ran, turn, reply.name)
            if self._spent > 2 * self.limits.notebook_seconds:
                break
            message = Resume()
        raise self.end(Stopped("limit", "called `grader.check` without end"))

    def _run_test(self, kernel: Kernel, cell: Ran, turn: int, name: str) -> None:
        """When the cell runs again, a case keeps its first result, and a fatal one is left out."""
        assert cell.cases
        if turn >= len(cell.checks) or cell.checks[turn][0] != name:
            cell.checks[turn:] = [(name, [])]
        done = cell.checks[turn][1]
        for position, request in enumerate(cell.cases(name)):
            if position < len(done) and done[position].lost:
                continue
            case = Ran(request)
            if position == len(done):
                done.append(case)
            try:
                self._run(kernel, case, self._allowance(self.limits.cell_seconds))
            except Stopped as stop:
                done[position].lose(stop)
            if not self.is_running(kernel):
                done[position].lost = True
                raise _CaseWasFatal

    def _interrupt(self, kernel: Kernel) -> CellRan | None:
        kernel.interrupt()
        with suppress(Stopped), self.timed(kernel, SECONDS_TO_OBEY):
            reply: CellRan = receive(kernel.channel, CellRan)
            return reply
        return None

    def _keep(self, ran: Ran, reply: CellRan, printed: str) -> None:
        """The guest cuts its output too, but a notebook can undo that."""
        room, cut, kept = self._room, reply.cut, []
        for output in (*reply.outputs, Output("stdout", printed)):
            text = output.text[:room]
            image = output.image if len(output.image) <= self._images_left else b""
            cut |= (text, image) != (output.text, output.image)
            room -= len(text)
            self._text_left -= len(text)
            self._images_left -= len(image)
            if text or image:
                kept.append(Output(output.kind, text, image))
        ran.outputs, ran.obstacles, ran.tested = tuple(kept), reply.obstacles, reply.tested
        ran.notes = (*reply.notes, CUT) if cut else reply.notes
        if error := reply.error:
            message, missing = error.message[:MAX_MESSAGE_LENGTH], error.missing[:MAX_NAME_LENGTH]
            example = error.example and Counterexample(
                *(text[:MAX_MESSAGE_LENGTH] for text in astuple(error.example))
            )
            ran.error = CellError(error.kind[:80], message, error.line, missing, example)
