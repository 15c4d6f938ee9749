"""How a kernel begins and ends, whether its parent is the warm parent or a template."""

import os
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from autograder.sandbox.channel import Channel


def fork_kernel(become: Callable[[Channel], None], connection: int, output: int) -> int:
    """`become` runs in the fork, which leads a group of its own. It is given the grader's end."""
    try:
        if not (kernel := os.fork()):
            try:
                os.setpgid(0, 0)
                os.dup2(output, 1)
                os.dup2(output, 2)
                os.close(output)
                os.set_inheritable(connection, False)
                become(Channel(socket.socket(fileno=connection)))
            except BaseException:
                traceback.print_exc(file=sys.__stderr__)
            finally:
                os._exit(1)
    finally:
        os.close(connection)
        os.close(output)
    with suppress(PermissionError, ProcessLookupError):
        os.setpgid(kernel, kernel)
    return kernel


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    """The supplied files are there already, and none of these takes the place of one."""
    for name, content in files.items():
        with suppress(FileExistsError, NotADirectoryError):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                file.write(content)


def reap(kernel: int) -> int:
    """Waits for all of a group that was killed, and gives its leader's exit code."""
    exit_code = os.waitstatus_to_exitcode(os.waitpid(kernel, 0)[1])
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-kernel, 0)
    return exit_code
