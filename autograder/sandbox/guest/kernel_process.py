"""A kernel's life: it runs cells, and forks itself for a check that might change something."""

import errno
import mmap
import os
import random
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, NoReturn

from autograder.model.limits import MB
from autograder.model.records import CellError
from autograder.probe.lent import is_stand_in, stand_in, unpack_value
from autograder.probe.link import MAX_MESSAGE_LENGTH, Call, Callback, CallbackResult, Read
from autograder.probe.namespace import Answers, plain_text
from autograder.probe.put_back import PutBack
from autograder.probe.seeding import randomness_kept, seed_everything
from autograder.probe.wire import Packed
from autograder.sandbox.channel import Channel
from autograder.sandbox.guest import file_positions
from autograder.sandbox.messages import (
    CellRan,
    CheckAsked,
    CheckEnded,
    Done,
    EndCheck,
    Fault,
    Fork,
    Interrupted,
    Lend,
    LentCall,
    LentResult,
    NeedsFork,
    Request,
    Resume,
    RunCell,
    RunOtterCase,
    StartCheck,
    Tested,
)
from autograder.sandbox.shell.cell_output import Capture
from autograder.sandbox.shell.graded_cell import run_graded
from autograder.sandbox.shell.interpreter import Shell
from autograder.sandbox.shell.obstacles import obstacle_in_call
from autograder.sandbox.shell.stand_ins import GraderStandIn

MEMORY_TO_GO_ON = 48 * MB
LEAST_RECURSION_LIMIT = 1000

RunCase = Callable[[RunOtterCase, dict[str, Any]], CellError | None]


def serve(channel: Channel, shell: Shell, seed: int, run_case: RunCase | None) -> NoReturn:
    seed_everything(seed)
    shell.take_over_streams()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    channel.send(Done())
    Server(shell, run_case).serve(channel)


class Server:
    def __init__(self, shell: Shell, run_case: RunCase | None) -> None:
        self.shell = shell
        self.run_case = run_case
        self.answers = Answers(shell.user_ns, lambda: self.is_interrupted, obstacle_in_call)
        self.is_interrupted = False
        self.asking: tuple[int, int] | None = None  # the process and thread that may ask for checks
        GraderStandIn.on_check = self.ask_for_check
        self.fork = 0
        self.file_positions: dict[int, int] = {}  # when that was made
        self.is_expendable = False  # it is thrown away after the check
        self.lost_workers = False  # it is a fork of a kernel that has threads or processes
        self.undo_checks: ExitStack | None = None
        self.put_back = PutBack()
        # A process that the notebook starts must not keep our socket open when we die.
        os.register_at_fork(after_in_child=lambda: self.channel.close())

    def serve(self, channel: Channel) -> NoReturn:
        self.channel = channel
        pid = os.getpid()
        while True:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                reply = self.handle(channel.receive(Request))
            except Exception as error:
                is_closed = isinstance(error, OSError) and error.errno == errno.EBADF
                if is_closed or isinstance(error, EOFError | MemoryError):
                    os._exit(0)  # the grader is gone, or the notebook took what we need to answer
                reply = Fault(plain_text(traceback.format_exc(limit=-3)[-MAX_MESSAGE_LENGTH:]))
            if os.getpid() != pid:
                os._exit(0)  # the student's own fork ran past the end of their code
            if reply:
                channel.send(reply)

    def handle(self, request: Request) -> object:
        match request:
            case RunCell() | RunOtterCase():
                return self.run_cell(request)
            case Lend(name, value, parameters):
                names = self.shell.user_ns
                if value:
                    names[name] = unpack_value(value)
                elif not (is_stand_in(own := names.get(name)) and own.__name__ == name):
                    names[name] = stand_in(name, self.call_lent, own, parameters)
                return _reply(Capture(text_allowance=0))
            case Fork():
                self.fork_for_check(*self.channel.descriptors, scratch=request.scratch)
                return None
            case StartCheck():
                self.is_expendable |= request.in_place
                self.check_here(request.seed)
                return None
            case EndCheck():
                return self.end_check()
            case Read() | Call():
                if self.lost_workers and self.answers.needs_workers():
                    return NeedsFork(in_place=True)
                if self.is_expendable or self.answers.is_harmless(request, self.put_back):
                    return self.answer(request)
                self.is_expendable = _left_running() and self.answers.needs_workers()
                return NeedsFork(in_place=self.is_expendable)

    def answer(self, request: Read | Call) -> object:
        limit = sys.getrecursionlimit()
        self.is_interrupted = False
        try:
            if isinstance(request, Call):
                signal.signal(signal.SIGINT, self.interrupt)
            sys.setrecursionlimit(max(limit, LEAST_RECURSION_LIMIT))
            return self.answers.ask(request, self.call_back)
        except KeyboardInterrupt:
            return Interrupted()
        finally:
            sys.setrecursionlimit(limit)

    def interrupt(self, *_args: object) -> NoReturn:
        self.is_interrupted = True
        raise KeyboardInterrupt

    def run_cell(self, request: RunCell | RunOtterCase) -> CellRan:
        self.put_back.restore()
        if self.undo_checks:
            self.undo_checks.close()
            self.undo_checks = None
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if isinstance(request, RunOtterCase):
            return self.run_otter_case(request, self.shell.user_ns)
        if request.is_test:
            return _reply(*run_graded(self.shell, request))
        self.asking = _this_thread() if request.asks else None
        try:
            return _reply(self.shell.run(request))
        finally:
            self.asking = None

    def run_otter_case(self, request: RunOtterCase, namespace: Any) -> CellRan:
        assert self.run_case, "`Setup` named no module for otter's tests"
        capture = self.shell.capture = Capture(text_allowance=0)
        capture.error = self.run_case(request, namespace)
        return _reply(capture)

    def ask_for_check(self, name: str, namespace: Any) -> None:
        """Runs the cases that the grader sends, in the middle of a cell."""
        if self.asking != _this_thread():
            return
        asking, self.asking = self.asking, None
        capture = self.shell.capture
        namespace = self.shell.user_ns if namespace is None else namespace
        try:
            self.channel.send(CheckAsked(plain_text(name[:200])))
            while isinstance(case := self.channel.receive(RunOtterCase | Resume), RunOtterCase):
                self.channel.send(self.run_otter_case(case, namespace))
        finally:
            self.asking, self.shell.capture = asking, capture

    def check_here(self, seed: int) -> None:
        self.put_back.restore()
        if not self.undo_checks:
            self.undo_checks = ExitStack()
            self.undo_checks.enter_context(randomness_kept())
            if plotting := sys.modules.get("autograder.probe.matplotlib_internals"):
                self.undo_checks.enter_context(plotting.figures_set_aside())
        seed_everything(seed)

    def fork_for_check(self, connection: int, *, scratch: bool) -> None:
        draws = random.getstate()  # which `random` throws away in a fork
        has_workers = _left_running()
        self.file_positions = file_positions.positions()
        self.fork = os.fork()
        if not self.fork:
            try:
                self.is_expendable = not scratch
                self.lost_workers |= has_workers
                if scratch:
                    self.shell.show_nothing()
                os.set_inheritable(connection, False)
                random.setstate(draws)
                self.serve(Channel(socket.socket(fileno=connection)))
            finally:
                os._exit(1)
        os.close(connection)

    def end_check(self) -> CheckEnded:
        exit_code = 0
        # If it is dying, its exit code is settled. SIGUSR2 tells our own kill from any other.
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self.fork, signal.SIGUSR2)
            exit_code = os.waitstatus_to_exitcode(os.waitpid(self.fork, 0)[1])
        file_positions.go_back_to(self.file_positions)
        self.file_positions = {}
        return CheckEnded(0 if exit_code == -signal.SIGUSR2 else exit_code, _left_running())

    def call_lent(self, name: str, arguments: Packed, fits: bool) -> Packed:
        self.channel.send(LentCall(name, arguments, fits))
        result: LentResult = self.channel.receive(LentResult)
        return result.outcome

    def call_back(self, callback: Callback) -> Packed:
        self.channel.send(callback)
        # The check's function may itself use the notebook, as a spy on a helper does.
        while isinstance(said := self.channel.receive(CallbackResult | Read | Call), Read | Call):
            self.channel.send(self.answers.ask(said, self.call_back))
        result: CallbackResult = said
        return result.value


def _reply(capture: Capture, tested: Tested | None = None) -> CellRan:
    said = capture.outputs(), capture.error, tuple(capture.notes), capture.cut
    return CellRan(*said, _left_running(), _no_memory(), tuple(capture.obstacles), tested)


def _this_thread() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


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
