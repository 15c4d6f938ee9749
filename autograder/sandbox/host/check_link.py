"""How a question's checks reach the notebook. What they cause, no later cell or check sees."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, cast

from autograder.probe.link import (
    Call,
    Callback,
    CallbackResult,
    OnCallback,
    Raised,
    Read,
    Reply,
    Stopped,
)
from autograder.probe.wire import Packed
from autograder.sandbox.channel import Channel
from autograder.sandbox.host.kernel import Kernel, receive, send
from autograder.sandbox.host.scratch import Scratch
from autograder.sandbox.host.session import SECONDS_TO_OBEY, Session
from autograder.sandbox.messages import (
    CheckEnded,
    EndCheck,
    Interrupted,
    NeedsFork,
    Obstacle,
    StartCheck,
)


class CheckLink:
    """Asks the kernel itself while that is harmless, and from then on a fork of it.

    Where the kernel itself was needed, or the check wrote a file, the notebook is replayed.
    """

    def __init__(self, session: Session | Scratch) -> None:
        self._session = session
        self.stop: Stopped | None = None  # the latest
        self._seed = 0
        self._waiting: Kernel | None = None  # for a callback's result
        self._stopped_within: Stopped | None = None
        self._seeded: Kernel | None = None
        self._fork: tuple[Kernel, Channel] | None = None
        self._used_in_place = False
        self._files_before: object = None
        self._asked: list[tuple[Read | Call, list[Packed]]] = []  # with what its callbacks gave

    @contextmanager
    def for_check(self, seed: int) -> Iterator[Self]:
        self._seed, self._seeded = seed, None
        self._used_in_place, self._files_before = False, None
        yield self
        self._end_fork()
        kernel = self._seeded
        if kernel and self._session.is_running(kernel):
            wrote = self._files_before is not None and self._files_before != kernel.watch.listing()
            if self._used_in_place or wrote:
                self._session.start_afresh()

    def ask(self, request: Read | Call, on_callback: OnCallback) -> Reply:
        if self._waiting:
            return self._ask_within(self._waiting, request, on_callback)
        session = self._session
        kernel = session.kernel()
        try:
            with session.timed(kernel, session.call_allowance):
                reply = self._ask(kernel, request, on_callback)
        except Stopped as stop:
            self.stop = stop
            if self._fork and stop.why != "limit":
                raise session.explain(stop, self._end_fork()) from None
            if not self._fork and stop.why == "timeout" and self._gives_way(kernel):
                raise
            self._end_fork()
            raise session.end(stop) from None
        if isinstance(reply, Raised) and reply.obstacle:
            session.met_in_calls.append(Obstacle(reply.obstacle, reply.cell, reply.line))
        return reply

    def _ask_within(self, kernel: Kernel, request: Read | Call, on_callback: OnCallback) -> Reply:
        """For a function of the check's that the notebook has called, and on that call's time."""
        self._used_in_place |= not self._fork
        channel = self._fork[1] if self._fork else kernel.channel
        try:
            return cast(Reply, _exchange(channel, request, on_callback, Reply))
        except Stopped as stop:
            self._stopped_within = stop
            raise

    def _ask(self, kernel: Kernel, request: Read | Call, on_callback: OnCallback) -> Reply:
        if self._seeded is not kernel:
            send(kernel.channel, StartCheck(self._seed))
            self._seeded, self._files_before, self._asked = kernel, None, []
        if self._files_before is None and (isinstance(request, Call) or request.owner is not None):
            self._files_before = kernel.watch.listing()
        given: list[Packed] = []

        def noting(callback: Callback) -> Packed:
            self._waiting, self._stopped_within = kernel, None
            try:
                given.append(on_callback(callback))
            finally:
                self._waiting = None
            if self._stopped_within:
                raise self._stopped_within
            return given[-1]

        # At most: the kernel asks for a fork, the fork for the kernel, and the kernel answers.
        for kinds in (Reply | NeedsFork, Reply | NeedsFork, Reply):
            channel = self._fork[1] if self._fork else kernel.channel
            reply = _exchange(channel, request, noting, kinds)
            if not isinstance(reply, NeedsFork):
                break
            if self._fork:
                self._start_again_in(kernel, on_callback)
            elif reply.in_place:
                self._used_in_place = True
            else:
                self._fork = kernel, kernel.fork()
        self._asked.append((request, given))
        return cast(Reply, reply)

    def _start_again_in(self, kernel: Kernel, on_callback: OnCallback) -> None:
        """Brings the kernel to where the fork stands, which has met a pool that it cannot use."""
        assert self._fork
        self._fork[1].close()
        self._fork, self._used_in_place = None, True
        send(kernel.channel, EndCheck())
        receive(kernel.channel, CheckEnded)
        send(kernel.channel, StartCheck(self._seed, in_place=True))
        given = [value for _, values in self._asked for value in values]

        def as_before(callback: Callback) -> Packed:
            return given.pop(0) if given else on_callback(callback)

        for request, _ in self._asked:
            _exchange(kernel.channel, request, as_before, Reply)

    def _gives_way(self, kernel: Kernel) -> bool:
        """Whether a call that hangs in the kernel can be interrupted, which spares a replay."""
        if not kernel.interrupt():
            return False
        with suppress(Stopped), self._session.timed(kernel, SECONDS_TO_OBEY):
            receive(kernel.channel, Interrupted)
            return True
        return False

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
