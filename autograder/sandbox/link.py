"""How a question's checks reach the notebook. What they cause, no later cell or check sees."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from autograder.sandbox.channel import Channel
from autograder.sandbox.kernel import Kernel, receive, send
from autograder.sandbox.messages import (
    Call,
    Callback,
    CallbackResult,
    CheckEnded,
    EndCheck,
    OnCallback,
    Read,
    Reply,
    StartCheck,
    Stopped,
    Value,
)
from autograder.sandbox.session import Session


class CheckLink:
    """Reads names from the kernel itself, and forks it only once code has to run."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.stop: Stopped | None = None  # the latest
        self._seed = 0
        self._fork: tuple[Kernel, Channel] | None = None
        self._fork_is_fresh = True
        self._fork_is_seeded = False

    @contextmanager
    def for_check(self, seed: int) -> Iterator[Self]:
        self._seed, self._fork_is_seeded = seed, False
        yield self
        # A fork costs more than most checks, so one that is as good as new serves the next.
        if not self._fork_is_fresh:
            self.close()

    def ask(self, request: Read | Call, on_callback: OnCallback) -> Reply:
        session = self._session
        kernel = session.kernel()
        runs_code = isinstance(request, Call) or request.owner is not None
        was_fresh, self._fork_is_fresh = self._fork_is_fresh, False
        try:
            with session.timed(kernel, session.call_allowance):
                channel = self._channel(kernel) if runs_code or self._fork else kernel.channel
                send(channel, request)
                while isinstance(answer := receive(channel, Reply | Callback), Callback):
                    send(channel, CallbackResult(on_callback(answer)))
                reply: Reply = answer
        except Stopped as stop:
            self.stop = stop
            if self._fork and stop.why != "limit":
                raise session.explain(stop, self.close()) from None
            self.close()
            raise session.end(stop) from None
        traceless = isinstance(reply, Value) and reply.traceless
        self._fork_is_fresh = was_fresh and (traceless or not runs_code)
        return reply

    def close(self) -> int:
        """Ends the fork, and gives its exit code."""
        self._fork_is_fresh = True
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

    def _channel(self, kernel: Kernel) -> Channel:
        if not self._fork:
            self._fork = kernel, kernel.fork(self._seed)
        elif not self._fork_is_seeded:
            send(self._fork[1], StartCheck(self._seed))
        self._fork_is_seeded = True
        return self._fork[1]
