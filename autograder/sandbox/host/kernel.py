"""The grader's handle on one locked-down fork of the warm parent."""

import os
import signal
import socket
from contextlib import suppress
from typing import Any

from msgspec import DecodeError

from autograder.probe.link import Stopped
from autograder.probe.wire import MAX_ARRAY_BYTES, MAX_TREE_BYTES
from autograder.sandbox.channel import Channel
from autograder.sandbox.host.supplied_files import SuppliedFiles
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.host.watch_usage import Watch
from autograder.sandbox.messages import (
    CopyTemplate,
    Done,
    EndKernel,
    Fault,
    Fork,
    KeepTemplate,
    MoveIn,
    SandboxError,
    StartKernel,
)

MAX_REPLY_BYTES = MAX_ARRAY_BYTES + 2 * MAX_TREE_BYTES
SECONDS_TO_START = 30


class Kernel:
    def __init__(
        self,
        parent: WarmParent,
        start: StartKernel | CopyTemplate,
        supplied: SuppliedFiles,
        own: dict[str, bytes],
        personal: dict[str, str] | None = None,
    ) -> None:
        self._parent, self._supplied = parent, supplied
        parent.settle()
        try:
            supplied.lay_out()
        except OSError as error:
            raise SandboxError(f"The sandbox could not be set up: {error}") from error
        ours, theirs = socket.socketpair()
        self._output, output = os.pipe()
        try:
            self.pid = parent.ask(start, [theirs.fileno(), output])
        except SandboxError:
            ours.close()
            os.close(self._output)
            raise
        finally:
            theirs.close()
            os.close(output)
        self.watch = Watch(self.pid, parent.folder, self._output, parent.limits)
        self.channel = Channel(ours, self.watch.wait, MAX_REPLY_BYTES)
        self.watch.start(SECONDS_TO_START)
        try:
            send(self.channel, MoveIn(own, (*own, *supplied.files), personal or {}))
            receive(self.channel, Done)
        except Stopped as stop:
            printed = self.watch.take_printed()
            self.end()
            raise SandboxError(f"The sandbox did not start: it {stop}. {printed}") from stop

    def fork(self) -> Channel:
        """A channel to a copy of the kernel as it is now."""
        return Channel(connect(self.channel, Fork()), self.watch.wait, MAX_REPLY_BYTES)

    def interrupt(self) -> bool:
        """Whether an answer is worth waiting for."""
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGINT)
        return True

    def end(self) -> int:
        """Ends all its processes, tidies its folder, and gives the kernel's exit code."""
        return self._part(EndKernel())

    def keep_as_template(self) -> None:
        self._part(KeepTemplate())

    def _part(self, request: EndKernel | KeepTemplate) -> int:
        try:
            exit_code = self._parent.ask(request)
        finally:
            self.channel.close()
            os.close(self._output)
        self._supplied.tidy()
        return exit_code


def connect(channel: Channel, fork: Fork) -> socket.socket:
    """Our end of a socket to a new fork of the process that `channel` leads to."""
    ours, theirs = socket.socketpair()
    with theirs:
        send(channel, fork, theirs.fileno())
    return ours


def send(channel: Channel, message: object, *descriptors: int) -> None:
    try:
        channel.send(message, descriptors)
    except EOFError as error:
        raise crash() from error


def receive(channel: Channel, kind: Any) -> Any:
    try:
        message = channel.receive(kind | Fault)
    except (EOFError, DecodeError, UnicodeError, RecursionError) as error:
        raise crash() from error
    if isinstance(message, Fault):
        raise SandboxError(f"The grader's own code failed in the sandbox:\n{message.text}")
    return message


def crash(exit_code: int = 0) -> Stopped:
    if exit_code < 0:
        return Stopped("crashed", f"crashed Python ({signal.strsignal(-exit_code)})")
    return Stopped("crashed", "made Python exit")
