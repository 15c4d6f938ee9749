"""The warm parent: imports the libraries once, then forks a locked-down kernel for each notebook.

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
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from autograder.sandbox.channel import Channel
from autograder.sandbox.guest import linux, stand_ins
from autograder.sandbox.guest.kernel import serve
from autograder.sandbox.guest.lockdown import Lockdown
from autograder.sandbox.guest.shell import warm_shell
from autograder.sandbox.guest.signals import SignalRelay
from autograder.sandbox.messages import (
    Done,
    EndKernel,
    ParentRequest,
    Preload,
    SandboxError,
    Setup,
    StartKernel,
)


class Parent:
    def __init__(self, channel: Channel, folder: Path) -> None:
        self.channel = channel
        self.folder = folder
        self.kernel = 0
        self.shell = warm_shell()

    def serve(self) -> None:
        relay: SignalRelay | None = None
        while True:
            if relay:
                relay.pass_on_until_readable(self.channel.connection, self.kernel)
            request = self.channel.receive(ParentRequest)
            try:
                done = Done(self.handle(request))
            except (OSError, SandboxError) as error:
                done = Done(text=f"The sandbox could not be set up: {error}", failed=True)
            else:
                relay = self.lockdown.relay
            self.channel.send(done)

    def handle(self, request: ParentRequest) -> int:
        match request:
            case Setup():
                stand_ins.install_otter(real=request.with_otter)
                self.folder.mkdir(mode=0o700)
                self.lockdown = Lockdown(request, self.folder)
            case Preload():
                for module in request.modules:
                    # A library that is missing or broken fails again in the cell that wants it.
                    with suppress(Exception), warnings.catch_warnings(action="ignore"):
                        import_module(module)
            case StartKernel():
                return self.start(request, *self.channel.descriptors)
            case EndKernel():
                return self.end()
        gc.collect()
        gc.freeze()
        return 0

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
            self.channel.close()
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.close(output)
            os.set_inheritable(connection, False)
            os.chdir(self.folder)
            self.lockdown.enter()
            for name, content in request.files.items():
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_bytes(content)
            serve(Channel(socket.socket(fileno=connection)), self.shell, request.seed)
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
        with suppress(EOFError):
            parent.serve()
    finally:
        parent.end()
        subprocess.run(["rm", "-rf", scratch], check=False)
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
