"""A kernel's life: it runs cells, and forks itself for a check that might change something."""

import mmap
import os
import signal
import socket
import threading
from contextlib import ExitStack, suppress
from typing import NoReturn

from autograder.sandbox.channel import Channel
from autograder.sandbox.guest.answers import Answers
from autograder.sandbox.guest.capture import Capture
from autograder.sandbox.guest.drawing import figures_set_aside
from autograder.sandbox.guest.seeding import randomness_kept, seed_everything
from autograder.sandbox.guest.shell import Shell
from autograder.sandbox.limits import MB
from autograder.sandbox.messages import (
    Call,
    Callback,
    CallbackResult,
    CellRan,
    CheckEnded,
    Done,
    EndCheck,
    NeedsFork,
    Read,
    Request,
    RunCell,
    RunOtterCase,
    StartCheck,
)
from autograder.sandbox.wire import Packed

MEMORY_TO_GO_ON = 48 * MB


def serve(channel: Channel, shell: Shell, seed: int) -> NoReturn:
    seed_everything(seed)
    shell.take_over_streams()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    channel.send(Done())
    _Server(shell, Answers(shell.user_ns)).serve(channel)


class _Server:
    def __init__(self, shell: Shell, answers: Answers) -> None:
        self.shell = shell
        self.answers = answers
        self.fork = 0
        self.is_fork = False
        self.undo_checks: ExitStack | None = None
        # A process that the notebook starts must not keep our socket open when we die.
        os.register_at_fork(after_in_child=lambda: self.channel.close())

    def serve(self, channel: Channel) -> NoReturn:
        self.channel = channel
        pid = os.getpid()
        while True:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                request = channel.receive(Request)
            except EOFError:
                os._exit(0)
            reply = self.handle(request)
            if os.getpid() != pid:
                os._exit(0)  # the student's own fork ran past the end of their code
            if reply:
                channel.send(reply)

    def handle(self, request: Request) -> object:
        match request:
            case RunCell() | RunOtterCase():
                return self.run_cell(request)
            case StartCheck() if self.channel.descriptors:
                self.fork_for_check(request.seed, *self.channel.descriptors)
                return None
            case StartCheck():
                self.check_here(request.seed)
                return None
            case EndCheck():
                return self.end_check()
            case Read() | Call():
                if self.is_fork or self.answers.is_harmless(request):
                    return self.answers.ask(request, self.call_back)
                return NeedsFork()

    def run_cell(self, request: RunCell | RunOtterCase) -> CellRan:
        if self.undo_checks:
            self.undo_checks.close()
            self.undo_checks = None
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if isinstance(request, RunCell):
            capture = self.shell.run(request)
        else:
            from autograder.sandbox.guest.otter_tests import run_case

            capture = self.shell.capture = Capture(text_allowance=0)
            capture.error = run_case(request, self.shell.user_ns)
        outputs, notes = capture.outputs(), tuple(capture.notes)
        return CellRan(outputs, capture.error, notes, capture.cut, _left_running(), _no_memory())

    def check_here(self, seed: int) -> None:
        if not self.undo_checks:
            self.undo_checks = ExitStack()
            self.undo_checks.enter_context(randomness_kept())
            self.undo_checks.enter_context(figures_set_aside())
        seed_everything(seed)

    def fork_for_check(self, seed: int, connection: int) -> None:
        self.fork = os.fork()
        if not self.fork:
            try:
                self.is_fork = True
                os.set_inheritable(connection, False)
                seed_everything(seed)
                self.serve(Channel(socket.socket(fileno=connection)))
            finally:
                os._exit(1)
        os.close(connection)

    def end_check(self) -> CheckEnded:
        # If it is dying, its exit code is settled. SIGUSR2 tells our own kill from any other.
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self.fork, signal.SIGUSR2)
            exit_code = os.waitstatus_to_exitcode(os.waitpid(self.fork, 0)[1])
            return CheckEnded(0 if exit_code == -signal.SIGUSR2 else exit_code, _left_running())
        return CheckEnded(0, _left_running())

    def call_back(self, callback: Callback) -> Packed:
        self.channel.send(callback)
        result: CallbackResult = self.channel.receive(CallbackResult)
        return result.value


def _left_running() -> bool:
    with suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return threading.active_count() > 1


def _no_memory() -> bool:
    try:
        mmap.mmap(-1, MEMORY_TO_GO_ON, mmap.MAP_PRIVATE).close()
    except (OSError, MemoryError):
        return True
    return False
