"""The warm parent: imports the libraries once, then forks a locked-down kernel for each notebook.

A notebook that imports more is forked from a branch: a fork of the parent that has imported just
those libraries. So what a notebook finds imported never depends on those graded before it.

It runs no student code itself. When the grader goes away, it ends the kernel and cleans up.
"""

import gc
import os
import signal
import socket
import subprocess
import sys
import traceback
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from autograder.sandbox import linux
from autograder.sandbox.channel import Channel
from autograder.sandbox.guest.kernel_process import RunCase, serve
from autograder.sandbox.guest.lockdown import Lockdown
from autograder.sandbox.guest.warm_up import warm_shell
from autograder.sandbox.messages import (
    Done,
    EndKernel,
    ParentRequest,
    Preload,
    SandboxError,
    Setup,
    StartKernel,
)
from autograder.sandbox.shell import stand_ins
from autograder.sandbox.shell.frozen_imports import freeze_imports

MAX_BRANCHES = 4  # of each parent, as they take memory


class Parent:
    def __init__(self, channel: Channel, folder: Path) -> None:
        self.channel = channel
        self.folder = folder
        self.kernel = 0
        self.run_case: RunCase | None = None
        self.shell = warm_shell(folder.parent)
        self.branches: dict[tuple[str, ...], tuple[int, Channel]] = {}  # the last used is last
        self.busy_branch: Channel | None = None

    def serve(self) -> None:
        while True:
            if self.kernel and self.lockdown.relay:
                self.lockdown.relay.pass_on_until_readable(self.channel.connection, self.kernel)
            request = self.channel.receive(ParentRequest)
            try:
                done = Done(self.handle(request))
            except (OSError, SandboxError) as error:
                done = Done(text=f"The sandbox could not be set up: {error}", failed=True)
            self.channel.send(done)

    def handle(self, request: ParentRequest) -> int:
        match request:
            case Setup():
                if request.otter_module:
                    self.run_case = import_module(request.otter_module).run_case
                stand_ins.install_otter(real=bool(request.otter_module))
                self.folder.mkdir(mode=0o700)
                self.lockdown = Lockdown(request, self.folder)
                freeze_imports(request.otter_module)
            case Preload():
                self.close_branches()
                preload(request.modules)
            case StartKernel() if request.libraries:
                return self.start_in_branch(request, self.channel.descriptors)
            case StartKernel():
                return self.start(request, *self.channel.descriptors)
            case EndKernel() if self.busy_branch:
                branch, self.busy_branch = self.busy_branch, None
                return ask(branch, request)
            case EndKernel():
                return self.end()
        gc.collect()
        gc.freeze()
        return 0

    def start_in_branch(self, request: StartKernel, descriptors: list[int]) -> int:
        family, rest = request.libraries[0], request.libraries[1:]
        try:
            branch = self.branches.pop(family, None) or self.new_branch(family, descriptors)
            self.branches[family] = branch
            self.busy_branch = branch[1]
            return ask(branch[1], replace(request, libraries=rest), descriptors)
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def new_branch(self, family: tuple[str, ...], not_its_own: list[int]) -> tuple[int, Channel]:
        self.close_branches(keep=MAX_BRANCHES - 1)
        ours, theirs = socket.socketpair()
        if pid := os.fork():
            theirs.close()
            return pid, Channel(ours)
        try:
            ours.close()
            for descriptor in not_its_own:
                os.close(descriptor)
            self.close_inherited()
            self.channel = Channel(theirs)
            linux.adopt_orphans()
            preload(family)
            gc.collect()
            gc.freeze()
            self.serve_to_the_end()
        finally:
            os._exit(0)

    def close_inherited(self) -> None:
        """In a fork: nothing is left through which it could speak to a parent."""
        self.channel.close()
        for _, channel in self.branches.values():
            channel.close()
        self.branches, self.busy_branch = {}, None

    def close_branches(self, keep: int = 0) -> None:
        while len(self.branches) > keep:
            pid, channel = self.branches.pop(next(iter(self.branches)))
            channel.close()
            os.waitpid(pid, 0)

    def serve_to_the_end(self) -> None:
        try:
            with suppress(EOFError):
                self.serve()
        finally:
            self.close_branches()
            self.end()

    def start(self, request: StartKernel, connection: int, output: int) -> int:
        try:
            self.kernel = os.fork()
            if not self.kernel:
                self.become_kernel(request, connection, output)
        finally:
            os.close(connection)
            os.close(output)
        with suppress(PermissionError, ProcessLookupError):
            os.setpgid(self.kernel, self.kernel)
        return self.kernel

    def become_kernel(self, request: StartKernel, connection: int, output: int) -> NoReturn:
        try:
            os.setpgid(0, 0)
            self.close_inherited()
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.close(output)
            os.set_inheritable(connection, False)
            os.chdir(self.folder)
            self.lockdown.enter()
            for name, content in request.files.items():
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_bytes(content)
            self.shell.passing_over.enabled = request.pass_over
            if not request.figures:
                self.shell.render_no_figures()
            self.shell.move_in(request.files)
            serve(
                Channel(socket.socket(fileno=connection)), self.shell, request.seed, self.run_case
            )
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
        finally:
            os._exit(1)

    def end(self) -> int:
        """Gives the kernel's exit code, or 0 if it was still running."""
        if not self.kernel:
            return 0
        kernel, self.kernel = self.kernel, 0
        was_dying = linux.is_exiting(kernel)
        os.killpg(kernel, signal.SIGKILL)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(kernel, 0)[1])
        with suppress(ChildProcessError):
            while True:
                os.waitpid(-kernel, 0)
        empty(self.folder)
        return exit_code if was_dying else 0


def preload(modules: Iterable[str]) -> None:
    for module in modules:
        # A library that is missing or broken fails again in the cell that wants it.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            import_module(module)


def ask(branch: Channel, request: ParentRequest, descriptors: Sequence[int] = ()) -> int:
    try:
        branch.send(request, descriptors)
        done: Done = branch.receive(Done)
    except EOFError as error:
        raise SandboxError("a parent process ended") from error
    if done.failed:
        raise SandboxError(done.text)
    return done.number


def empty(folder: Path) -> None:
    # shutil.rmtree gives up on trees that are deep or locked; these tools do not.
    if any(folder.iterdir()):
        subprocess.run(["chmod", "-R", "u+rwx", folder], check=False, capture_output=True)
        subprocess.run(["find", folder, "-mindepth", "1", "-delete"], check=True)


def main(scratch: Path) -> None:
    channel = Channel(socket.socket(fileno=os.dup(0)))
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.chdir("/")
    linux.adopt_orphans()
    gc.set_threshold(20_000)  # a figure is thousands of objects, few of them garbage
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    parent = Parent(channel, scratch / "notebook")
    try:
        parent.serve_to_the_end()
    finally:
        subprocess.run(["rm", "-rf", scratch], check=False)
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
