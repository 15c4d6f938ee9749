"""A template: a kernel that has run the given cells, and from then on only forks other kernels.

No student's code or file ever enters it. Its kernels can neither signal it nor read it.
"""

import gc
import os
import random
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from autograder.sandbox.channel import Channel
from autograder.sandbox.guest import open_files
from autograder.sandbox.guest.kernel_life import fork_kernel, reap, write_files
from autograder.sandbox.guest.kernel_process import RunCase, Server, serve
from autograder.sandbox.guest.lockdown import Lockdown
from autograder.sandbox.guest.personal_cells import put_in_place
from autograder.sandbox.messages import CellRan, CopyTemplate, Done, EndKernel, MoveIn
from autograder.sandbox.shell.cell_output import Stream
from autograder.sandbox.shell.interpreter import Shell


class _Kept(BaseException):
    """The grader has no more cells for it."""


class _UntilKept(Channel):
    has_warned = False

    def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        if isinstance(message, CellRan):
            self.has_warned |= any(output.kind == "stderr" for output in message.outputs)
        super().send(message, descriptors)

    def receive(self, kind: Any) -> Any:
        try:
            return super().receive(kind)
        except EOFError:
            raise _Kept from None


class Template:
    def __init__(
        self,
        shell: Shell,
        run_case: RunCase | None,
        lockdown: Lockdown,
        parent: Channel,
        inherited: dict[int, str],
    ) -> None:
        self._shell = shell
        self._run_case = run_case
        self._lockdown = lockdown
        self._parent = parent
        self._inherited = inherited  # the files that were open before its first cell
        self._folder = Path.cwd()

    def serve(self, grader: socket.socket, seed: int) -> NoReturn:
        # Only a parent that has plots has imported it.
        styles = sys.modules.get("autograder.sandbox.guest.warm_style")
        style, channel = styles and styles.present_style(), _UntilKept(grader)
        with grader, suppress(_Kept):
            serve(channel, self._shell, seed, self._run_case)
        # Drawing makes Python forget which warnings it has given.
        if styles and styles.present_style() != style and not channel.has_warned:
            styles.learn_style()
        self._draws = random.getstate()  # which `random` throws away in a fork
        self._place = Path.cwd()  # by its path, as a folder of data may be made anew
        # A logger may hold one that is no longer `sys.stdout`.
        self._streams = [each for each in gc.get_objects() if type(each) is Stream]
        gc.freeze()
        kernel = 0
        while True:
            request = self._parent.receive(CopyTemplate | EndKernel)
            if isinstance(request, EndKernel):
                self._parent.send(Done(reap(kernel)))
            else:
                kernel = fork_kernel(
                    partial(self._become_kernel, request), *self._parent.descriptors
                )
                self._parent.send(Done(kernel))

    def _become_kernel(self, request: CopyTemplate, channel: Channel) -> NoReturn:
        self._parent.close()
        self._lockdown.leave_template()
        files = channel.receive(MoveIn)
        write_files(self._folder, files.own)
        if (shell := self._shell).passing_over.enabled:
            shell.home_paths.files = [self._folder / name for name in sorted(files.names)]
        put_in_place(shell, files.personal)
        del files
        if not request.figures:
            shell.render_no_figures()
        os.chdir(self._place)
        open_files.reopen(self._inherited | request.reopen)
        for stream in self._streams:
            stream.pid = os.getpid()
        random.setstate(self._draws)
        channel.send(Done())
        Server(shell, self._run_case).serve(channel)
