"""The warm parent: imports the libraries once, then forks a locked-down kernel for each notebook.

A notebook that imports more is forked from a branch: a fork of the parent that has imported just
those libraries. So what a notebook finds imported never depends on those graded before it.

It runs no student code itself. When the grader goes away, it ends the kernel and cleans up.
"""

import gc
import os
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from autograder.sandbox import folders, linux, missed_plots
from autograder.sandbox.channel import Channel
from autograder.sandbox.guest import open_files
from autograder.sandbox.guest.kernel_life import fork_kernel, reap, write_files
from autograder.sandbox.guest.kernel_process import RunCase, serve
from autograder.sandbox.guest.lockdown import Lockdown
from autograder.sandbox.guest.preloading import preload
from autograder.sandbox.guest.template import Template
from autograder.sandbox.guest.warm_up import add_plots, finish_warming, warm_shell
from autograder.sandbox.messages import (
    CopyTemplate,
    Done,
    DropTemplate,
    EndKernel,
    KeepTemplate,
    MoveIn,
    ParentRequest,
    Preload,
    SandboxError,
    Setup,
    StartKernel,
)
from autograder.sandbox.roomy_stack import roomy_stack
from autograder.sandbox.shell import stand_ins
from autograder.sandbox.shell.frozen_imports import freeze_imports
from autograder.sandbox.start_options import NO_PLOTS, PYPLOT

MAX_BRANCHES = 4  # of each parent, as they take memory


class Parent:
    def __init__(self, channel: Channel, folder: Path) -> None:
        self.channel = channel
        self.folder = folder
        self.kernel = 0
        self.run_case: RunCase | None = None
        self.shell = warm_shell(folder.parent)
        self.has_plots = not os.environ.pop(NO_PLOTS, "")
        if self.has_plots:
            add_plots(self.shell)
        gc.freeze()  # little of that is garbage, so the collections to come need not look at it
        self.branches: dict[tuple[str, ...], tuple[int, Channel]] = {}  # the last used is last
        self.busy_branch: Channel | None = None
        self.templates: dict[int, Channel] = {}
        self.forked_by: Channel | None = None  # the template that the kernel comes from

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
                self.warms_plots = request.warm_plots
                finish_warming(self.shell, plots=self.has_plots and self.warms_plots)
                if request.otter_module:
                    self.run_case = import_module(request.otter_module).run_case
                stand_ins.install_otter(real=bool(request.otter_module))
                self.folder.mkdir(mode=0o700)
                self.lockdown = Lockdown(request, self.folder)
                freeze_imports(request.otter_module)
            case Preload():
                self.close_branches()
                self.drop_templates()
                preload(request.modules)
            case StartKernel() if request.libraries:
                return self.start_in_branch(request, self.channel.descriptors)
            case StartKernel():
                return self.start(request, self.channel.descriptors)
            case KeepTemplate():
                self.kernel = 0
                return 0
            case CopyTemplate():
                return self.copy_template(request, self.channel.descriptors)
            case DropTemplate():
                return self.drop_template(request.pid)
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
            if PYPLOT in family and not self.has_plots:
                add_plots(self.shell)
                finish_warming(self.shell, plots=self.warms_plots)
                freeze_imports()
                self.has_plots = True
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
        for channel in self.templates.values():
            channel.close()
        self.branches, self.busy_branch, self.templates = {}, None, {}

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
            self.drop_templates()

    def start(self, request: StartKernel, descriptors: list[int]) -> int:
        if not request.is_template:
            self.kernel = fork_kernel(partial(self.become_kernel, request, None), *descriptors)
            return self.kernel
        ours, theirs = socket.socketpair()

        def become(grader: Channel) -> None:
            ours.close()
            self.become_kernel(request, Channel(theirs), grader)

        with theirs:
            self.kernel = fork_kernel(become, *descriptors)
        self.templates[self.kernel] = Channel(ours)
        return self.kernel

    def become_kernel(self, request: StartKernel, parent: Channel | None, grader: Channel) -> None:
        """Only a template keeps a channel to its `parent`."""
        self.close_inherited()
        open_files.reopen(inherited := open_files.open_for_reading())
        os.chdir(self.folder)
        files = grader.receive(MoveIn)
        if parent:
            self.lockdown.enter_as_template()
        else:
            self.lockdown.enter()
        write_files(self.folder, files.own)
        if not self.has_plots:
            missed_plots.watch_imports()
        self.shell.passing_over.enabled = request.pass_over
        if not request.figures:
            self.shell.render_no_figures()
        self.shell.move_in(files.names)
        del files
        if parent:
            template = Template(self.shell, self.run_case, self.lockdown, parent, inherited)
            template.serve(grader.connection, request.seed)
        serve(grader, self.shell, request.seed, self.run_case)

    def copy_template(self, request: CopyTemplate, descriptors: list[int]) -> int:
        try:
            if not (template := self.templates.get(request.pid)):
                raise SandboxError("a template is gone")
            self.kernel, self.forked_by = ask(template, request, descriptors), template
            return self.kernel
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def drop_templates(self) -> None:
        for pid in list(self.templates):
            self.drop_template(pid)

    def drop_template(self, pid: int) -> int:
        if channel := self.templates.pop(pid, None):
            channel.close()
            os.killpg(pid, signal.SIGKILL)
            reap(pid)
        return 0

    def end(self) -> int:
        """Gives the kernel's exit code, or 0 if it was still running."""
        if not self.kernel:
            return 0
        kernel, template, self.kernel, self.forked_by = self.kernel, self.forked_by, 0, None
        if unkept := self.templates.pop(kernel, None):
            unkept.close()
        was_dying = linux.is_exiting(kernel)
        os.killpg(kernel, signal.SIGKILL)
        try:
            exit_code = ask(template, EndKernel()) if template else reap(kernel)
        except SandboxError:  # the template has ended, which makes its children ours
            self.drop_template(next(p for p, each in self.templates.items() if each is template))
            exit_code = reap(kernel)
        if self.lockdown.relay:
            self.lockdown.relay.forget()
        return exit_code if was_dying else 0


def ask(branch: Channel, request: ParentRequest, descriptors: Sequence[int] = ()) -> int:
    try:
        branch.send(request, descriptors)
        done: Done = branch.receive(Done)
    except EOFError as error:
        raise SandboxError("a parent process ended") from error
    if done.failed:
        raise SandboxError(done.text)
    return done.number


@roomy_stack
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
        folders.remove(scratch)
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
