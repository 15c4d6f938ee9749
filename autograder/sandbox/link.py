"""How a question's checks reach the notebook. What they cause, no later cell or check sees."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self, cast

from autograder.sandbox.channel import Channel
from autograder.sandbox.kernel import Kernel, receive, send
from autograder.sandbox.messages import (
    Call,
    Callback,
    CallbackResult,
    CheckEnded,
    EndCheck,
    NeedsFork,
    OnCallback,
    Read,
    Reply,
    StartCheck,
    Stopped,
)
from autograder.sandbox.session import Session


class CheckLink:
    """Asks the kernel itself while that is harmless, and from then on a fork of it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.stop: Stopped | None = None  # the latest
        self._seed = 0
        self._seeded: Kernel | None = None
        self._fork: tuple[Kernel, Channel] | None = None

    @contextmanager
    def for_check(self, seed: int) -> Iterator[Self]:
        self._seed, self._seeded = seed, None
        yield self
        self._end_fork()

    def ask(self, request: Read | Call, on_callback: OnCallback) -> Reply:
        session = self._session
        kernel = session.kernel()
        try:
            with session.timed(kernel, session.call_allowance):
                # Even a harmless call may hang, and then the kernel has to be replayed.
                if not self._fork and (isinstance(request, Read) or session.is_quick_to_replay):
                    if self._seeded is not kernel:
                        send(kernel.channel, StartCheck(self._seed))
                        self._seeded = kernel
                    reply = _exchange(kernel.channel, request, on_callback, Reply | NeedsFork)
                    if not isinstance(reply, NeedsFork):
                        return reply
                self._fork = self._fork or (kernel, kernel.fork(self._seed))
                return cast(Reply, _exchange(self._fork[1], request, on_callback, Reply))
        except Stopped as stop:
            self.stop = stop
            if self._fork and stop.why != "limit":
                raise session.explain(stop, self._end_fork()) from None
            self._end_fork()
            raise session.end(stop) from None

    def _end_fork(self) -> int:
        """Gives its exit code."""
        if not self._fork:
            return 0
        (kernel, channel), self._fork = self._fork, None
        channel.close()
        try:
            with self._session.timed(kernel, self._session.call_allowance):
                send(kernel.channel, EndCheck())
                ended: CheckEnded = receive(kernel.channel, CheckEnded)
                kernel.watch.check_disk()
        except Stopped:
            return self._session.close()
        if ended.left_running and not self._session.has_background_work:
            self._session.close()
        return ended.exit_code


def _exchange(
    channel: Channel, request: Read | Call, on_callback: OnCallback, kinds: Any
) -> Reply | NeedsFork:
    send(channel, request)
    while isinstance(answer := receive(channel, kinds | Callback), Callback):
        send(channel, CallbackResult(on_callback(answer)))
    return cast(Reply | NeedsFork, answer)
