"""A throwaway fork of a notebook's kernel, in which other code is tried."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol, Self

from autograder.model.limits import Limits
from autograder.model.records import CellError
from autograder.notebooks.code import Segment
from autograder.probe.link import Call, Callback, Read, Stopped
from autograder.probe.wire import Packed
from autograder.sandbox.channel import Channel
from autograder.sandbox.host.kernel import MAX_REPLY_BYTES, Kernel, connect, receive, send
from autograder.sandbox.host.session import Session
from autograder.sandbox.host.watch_usage import Watch
from autograder.sandbox.messages import (
    CellRan,
    CheckEnded,
    EndCheck,
    Fork,
    Lend,
    LentCall,
    LentResult,
    Obstacle,
    RunCell,
    StartCheck,
)

Step = Segment | Lend


class Lender(Protocol):
    misfits_in_steps: int

    def answer(self, call: LentCall, within: Sequence[Call]) -> Packed:
        """`within` holds the check's calls that are under way. It may raise Stopped."""

    def start_over(self) -> None:
        """Forgets the calls so far, as a new check starts."""


class Scratch:
    """Stands in for the session in a `CheckLink`. It takes none of the notebook's time.

    If the fork changed a file or left work running, the notebook is replayed before its next use.
    Hostile code can still signal through memory that it shares with the kernel, so a scratch that
    is lent a secret belongs in `Session.aside`.
    """

    def __init__(
        self,
        session: "Session | Scratch",
        steps: Sequence[Step],
        *,
        seconds: float | None = None,
        lender: Lender | None = None,
    ) -> None:
        """`seconds` is for each step and each call, in place of the notebook's own limits.

        A scratch may be made from another, whose steps then run once for many tries.
        """
        self._session = session
        self._steps = steps
        self._lender: Lender | None = session._lender if isinstance(session, Scratch) else lender
        self.limits: Limits = session.limits
        self._spent_on_steps = 0.0
        self._step_allowance = seconds or session.limits.cell_seconds
        self.call_allowance = seconds or session.limits.call_seconds
        self.has_background_work = False
        self.met_in_calls: list[Obstacle] = []
        self.errors: list[CellError | None] = []  # of each step that came to an end
        self.misfit_steps: list[Segment] = []  # whose call of a lent function may not fit it
        self._fork: _ScratchKernel | None = None
        self._files_before: object = None
        self.fatal: Stopped | None = None  # what a step did, if one did not come to an end

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def start(self) -> bool:
        """Runs the steps. False if one hung, died or passed a limit, as every check then will."""
        try:
            self.kernel()
        except Stopped:
            return False
        return True

    def start_with(self, steps: Sequence[Step]) -> bool:
        """Runs these steps in place of the last, over whatever those left in the fork."""
        self._steps, self.fatal = steps, None
        if self._fork:
            with suppress(Stopped):
                self._run_steps()
        return self.start()

    def kernel(self) -> Kernel:
        """The fork, which is made again if a check has spoilt it."""
        if self.fatal:
            raise self.fatal
        return self._fork or self._run_steps()

    def _run_steps(self) -> Kernel:
        try:
            self._fork, self.errors = self._fork or self._new_fork(), []
            for step in self._steps:
                self.errors.append(self._run(self._fork, step))
        except Stopped as stop:
            self.fatal = self.end(stop)
            raise self.fatal from None
        return self._fork

    def _new_fork(self) -> "_ScratchKernel":
        kernel = self._session.kernel()
        self._files_before = kernel.watch.listing()
        try:
            with self.timed(kernel, self._session.limits.call_seconds):
                return _ScratchKernel(kernel, self._lender)
        except Stopped:
            self._session.start_afresh()
            raise

    def _run(self, fork: Kernel, step: Step) -> CellError | None:
        request: Lend | RunCell
        if isinstance(step, Segment):
            request = RunCell(step.cell, step.source, step.first_line, 0, plots=step.plots)
        else:
            request = step
        if self._spent_on_steps > 4 * self.limits.notebook_seconds:
            raise Stopped("timeout", "ran out of time")
        misfits = self._lender and self._lender.misfits_in_steps
        with self.timed(fork, self._step_allowance):
            send(fork.channel, request)
            reply: CellRan = receive(fork.channel, CellRan)
        if self._lender and self._lender.misfits_in_steps != misfits and isinstance(step, Segment):
            self.misfit_steps.append(step)
        self._spent_on_steps += fork.watch.elapsed
        self.has_background_work = reply.left_running
        return reply.error

    @contextmanager
    def timed(self, kernel: Kernel, seconds: float) -> Iterator[None]:
        kernel.watch.start(seconds)
        yield

    def is_running(self, kernel: Kernel) -> bool:
        return self._fork is kernel

    def start_afresh(self) -> None:
        self.close()

    def explain(self, stop: Stopped, exit_code: int) -> Stopped:
        return stop

    def end(self, stop: Stopped) -> Stopped:
        self.close()
        return stop

    def close(self) -> int:
        fork, self._fork = self._fork, None
        if not fork:
            return 0
        fork.channel.close()
        session, kernel = self._session, fork.original
        if not session.is_running(kernel):
            return 0
        try:
            with self.timed(kernel, session.limits.call_seconds):
                send(kernel.channel, EndCheck())
                ended: CheckEnded = receive(kernel.channel, CheckEnded)
                is_spoilt = ended.left_running and self._has_more_tasks(kernel)
        except Stopped:
            is_spoilt = True
        if is_spoilt or kernel.watch.listing() != self._files_before:
            session.start_afresh()
        return 0

    def _has_more_tasks(self, kernel: Kernel) -> bool:
        if isinstance(self._session, Scratch):
            return True
        kernel.watch.check_size()
        kept = [ran for ran in self._session.history if not ran.lost]
        return not kept or not kept[-1].tasks or kernel.watch.tasks - 1 > kept[-1].tasks


class _ScratchKernel(Kernel):
    """It shares the folder, the process group and the limits of the kernel that it copies."""

    def __init__(self, original: Kernel, lender: Lender | None) -> None:
        self.original = original
        self.watch = original.watch
        self._lender = lender
        self.channel = _Lending(connect(original.channel, Fork(scratch=True)), self.watch, lender)

    def fork(self) -> Channel:
        return _Lending(connect(self.channel, Fork()), self.watch, self._lender)

    def interrupt(self) -> bool:
        """Another fork is cheaper than waiting for this one."""
        return False


class _Lending(Channel):
    """Answers the calls of lent functions, whatever else is being waited for."""

    def __init__(self, connection: socket.socket, watch: Watch, lender: Lender | None) -> None:
        super().__init__(connection, watch.wait, MAX_REPLY_BYTES)
        self._lender = lender
        self._under_way: list[Read | Call] = []

    def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        if isinstance(message, Read | Call):
            self._under_way.append(message)
        elif isinstance(message, StartCheck) and self._lender:
            self._lender.start_over()
        super().send(message, descriptors)

    def receive(self, kind: Any) -> Any:
        if not self._lender:
            return super().receive(kind)
        calls = [each for each in self._under_way if isinstance(each, Call)]
        while isinstance(message := super().receive(kind | LentCall), LentCall):
            self.send(LentResult(self._lender.answer(message, calls)))
        if not isinstance(message, Callback):
            del self._under_way[-1:]
        return message
