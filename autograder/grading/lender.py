"""Runs the solution's functions for a second try, so that their code never enters the sandbox.

The notebook chooses the arguments. So the calls are made in a fork of this process that is locked
down, and that ends as soon as it would open a file, start a program or run text as code.
"""

import os
import signal
import socket
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from traceback import walk_stack
from typing import Any, NoReturn

from msgspec import msgpack

from autograder.probe import lent
from autograder.probe.link import Call, Stopped
from autograder.probe.namespace import noting_calls
from autograder.probe.seeding import seed_everything
from autograder.probe.side_effects import leaves_no_trace
from autograder.probe.wire import Packed
from autograder.sandbox.channel import Channel
from autograder.sandbox.messages import NOTEBOOK_SEED, LentCall, Setup

DENIED_EVENTS = {
    *("open", "exec", "os", "shutil", "glob", "pathlib", "tempfile", "mmap", "sqlite3"),
    *("subprocess", "socket", "urllib", "ctypes", "pickle", "marshal"),
}
WALL_FACTOR = 20  # of a call's CPU time, for one that sleeps


class _StartOver(BaseException):
    """It holds a new check's first call, and ends any call that still waits for a callback."""


class SolutionLender:
    def __init__(self, functions: Mapping[str, Any], setup: Setup, notebook_folder: Path) -> None:
        self._functions = functions
        self._limits = setup.limits
        self._setup = setup
        self._notebook_folder = notebook_folder
        self._process: tuple[int, Channel] | None = None
        self._keeps_state = not all(
            leaves_no_trace(each, getattr(each, "__globals__", None)) for each in functions.values()
        )
        self._starts_over = False
        # Calls that may make sense only for the student's own function.
        self.misfits_in_checks = self.misfits_in_steps = 0

    def answer(self, call: LentCall, within: Sequence[Call]) -> Packed:
        """`within` holds the check's calls that are under way."""
        if not call.fits:
            self.misfits_in_checks += bool(within)
            self.misfits_in_steps += not within
        try:
            if any(each.budget for each in within):  # the steps made here could not be counted
                raise EOFError
            self._process = self._process or self._start()
            channel = self._process[1]
            forbidden = [name for each in within for name in each.forbidden]
            channel.send((call, forbidden, self._starts_over))
            self._starts_over = False
            outcome: Packed = channel.receive(Packed)
        except EOFError:
            self.close()
            raise Stopped("crashed", "made a call that cannot be put right") from None
        return outcome

    def start_over(self) -> None:
        """The next call starts from the solution as it was. Only state calls for a new fork."""
        self._starts_over = True
        if self._keeps_state:
            self.close()

    def close(self) -> None:
        if self._process:
            (pid, channel), self._process = self._process, None
            channel.close()
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    def _start(self) -> tuple[int, Channel]:
        lock_down = _lockdown(msgpack.encode(self._setup), self._notebook_folder, Path.cwd())
        ours, theirs = socket.socketpair()
        with theirs:
            if not (pid := os.fork()):
                try:
                    lock_down(theirs.fileno())
                    _prepare_for_calls()
                    self._serve_checks(Channel(theirs))
                finally:
                    os._exit(1)
        return pid, Channel(ours)

    def _serve_checks(self, channel: Channel) -> NoReturn:
        first = None
        while True:
            seed_everything(NOTEBOOK_SEED)
            try:
                self._serve(channel, first)
                _end()  # a callback's result came, and none was asked for
            except _StartOver as over:
                first = over.args

    def _serve(self, channel: Channel, first: tuple[Any, ...] | None = None) -> Packed:
        """Answers calls, until a callback's result comes."""

        def ask(callback: Packed) -> Packed:
            channel.send(callback)
            return self._serve(channel)

        while True:
            (call, forbidden), first = first or _next_call(channel), None
            signal.setitimer(signal.ITIMER_PROF, self._limits.call_seconds)
            signal.setitimer(signal.ITIMER_REAL, self._limits.call_seconds * WALL_FACTOR)
            if not call.name:
                return call.arguments  # type: ignore[no-any-return]
            noted: list[str] = []
            figures = _figures()
            with noting_calls(forbidden, noted):
                outcome = lent.answer(self._functions[call.name], call.arguments, ask)
            if noted or _figures() != figures:  # the notebook would not get what was drawn here
                _end()
            channel.send(outcome)


def _next_call(channel: Channel) -> tuple[LentCall, tuple[str, ...]]:
    signal.setitimer(signal.ITIMER_REAL, 0)
    call, forbidden, starts_over = channel.receive(tuple[LentCall, tuple[str, ...], bool])
    if starts_over:
        raise _StartOver(call, forbidden)
    return call, forbidden


@lru_cache(maxsize=1)
def _lockdown(setup: bytes, notebook_folder: Path, _current: Path) -> Callable[[int], None]:
    """It is the same for all of a worker's notebooks."""
    from autograder.sandbox.read_only import ReadOnlyLockdown  # it loads only on Linux

    return ReadOnlyLockdown(msgpack.decode(setup, type=Setup), notebook_folder).enter


def _prepare_for_calls() -> None:
    for timer in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(timer, signal.SIG_DFL)
    sys.dont_write_bytecode = True
    warnings.simplefilter("ignore")
    sys.addaudithook(_end_if_denied)


def _figures() -> object:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return pyplot.get_fignums() if pyplot else []


def _end_if_denied(event: str, _arguments: object) -> None:
    if event.partition(".")[0] in DENIED_EVENTS:
        files = (frame.f_code.co_filename for frame, _ in walk_stack(sys._getframe()))
        if not any(file.startswith("<frozen importlib") for file in files):
            _end()


def _end() -> NoReturn:
    os._exit(1)
