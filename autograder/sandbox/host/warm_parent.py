"""The grader's handle on a warm parent: a clean interpreter that forks one kernel a notebook."""

import os
import runpy
import socket
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from autograder.sandbox import missed_plots
from autograder.sandbox.channel import Channel
from autograder.sandbox.host.interpreters import clean_environment, start_module
from autograder.sandbox.messages import Done, ParentRequest, Preload, SandboxError, Setup
from autograder.sandbox.start_options import NO_PLOTS

MODULE = "autograder.sandbox.guest.parent_process"


class WarmParent:
    def __init__(self, scratch: Path, *, fork: bool = False, plots: bool = True) -> None:
        """Returns at once, while the parent warms up. It removes `scratch` when it ends.

        `fork` saves importing again what this process has. Notebooks get a copy of its memory, so
        it must have started in `clean_environment`, and have read no secret and started no thread.
        Only such a parent can go without `plots`, as `missed_plots` needs memory that is shared.
        """
        options = {} if plots else {NO_PLOTS: "1"}
        if not plots:
            missed_plots.take_note()
        self._wait: Callable[[], object]
        if fork:
            pid, self._channel = _fork(options, scratch)
            self._wait = cache(partial(os.waitpid, pid, 0))
        else:
            process, self._channel = start_module(
                MODULE, clean_environment() | options, str(scratch)
            )
            self._wait = process.wait
        self._loaded: set[str] = set()
        self._unanswered = 0
        self.folder = scratch / "notebook"

    def set_up(self, setup: Setup) -> None:
        self.setup, self.limits = setup, setup.limits
        self._tell(setup)

    def preload(self, modules: Iterable[str]) -> None:
        if new := sorted(set(modules) - self._loaded):
            self._loaded.update(new)
            self._tell(Preload(tuple(new)))

    def ask(self, request: ParentRequest, descriptors: Sequence[int] = ()) -> int:
        self._tell(request, descriptors)
        return self.settle()

    def settle(self) -> int:
        """Waits until all that was asked is done."""
        done = Done()
        while self._unanswered:
            try:
                done = self._channel.receive(Done)
            except EOFError as error:
                raise SandboxError("The sandbox's parent process ended.") from error
            self._unanswered -= 1
            if done.failed:
                raise SandboxError(done.text)
        return done.number

    def close(self) -> None:
        self._channel.connection.shutdown(socket.SHUT_RDWR)
        self._wait()
        self._channel.close()

    def _tell(self, request: ParentRequest, descriptors: Sequence[int] = ()) -> None:
        try:
            self._channel.send(request, descriptors)
        except EOFError as error:
            raise SandboxError("The sandbox's parent process ended.") from error
        self._unanswered += 1


def _fork(options: dict[str, str], scratch: Path) -> tuple[int, Channel]:
    """As `start_module` would start the parent."""
    ours, theirs = socket.socketpair()
    if pid := os.fork():
        theirs.close()
        return pid, Channel(ours)
    try:
        os.setsid()
        os.dup2(theirs.fileno(), 0)
        ours.close()
        theirs.close()
        os.environ.update(options)
        sys.argv[1:] = [str(scratch)]
        runpy.run_module(MODULE, run_name="__main__", alter_sys=True)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)
