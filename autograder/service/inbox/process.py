"""The queue's own process. Reading the course and writing reports here keeps the pages quick."""

import gc
import os
import socket
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from autograder.gradebook import assignments
from autograder.gradebook.database import open_gradebook
from autograder.sandbox.channel import Channel
from autograder.service.inbox.dispatcher import Dispatcher
from autograder.service.inbox.editions import LOOK_SECONDS, Editions
from autograder.service.inbox.messages import Offer, Offers, Progress, Start


class QueueProcess:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._sending = channel, threading.Lock()
        self._start: Start = channel.receive(Start)
        self._out, self._woken = Path(self._start.out), threading.Event()
        self._editions = Editions(Path(self._start.course), self._out, self._start.protection)

    def run(self) -> None:
        _in_background(self._listen)
        self._editions.refresh(self._editions.stamp(), may_wait=False)
        dispatcher = Dispatcher(self._start, self._editions, self._woken.set)
        self._send(told := dispatcher.progress())
        self._offer()
        _in_background(self._follow_edits)
        gc.freeze()  # or reading a class would set off many walks over all that is imported
        gc.set_threshold(50_000)
        with open_gradebook(self._out) as book:
            while True:
                self._woken.clear()
                dispatcher.step(book)
                if (progress := dispatcher.progress()) != told:
                    self._send(told := progress)
                self._woken.wait(LOOK_SECONDS)

    def _listen(self) -> None:
        while True:
            self._channel.receive(None)
            self._woken.set()

    def _follow_edits(self) -> None:
        before = ""
        while True:
            time.sleep(LOOK_SECONDS)
            # Files that are still changing may be half of an edit.
            stamp = self._editions.stamp()
            if stamp == before and self._editions.refresh(stamp):
                self._offer()
                self._woken.set()
            before = stamp

    def _offer(self) -> None:
        offers = {name: edition.offer for name, edition in self._editions.current.items()}
        # One that has never loaded here still takes uploads, if `grade` has seen it whole.
        if broken := self._editions.problems.keys() - offers.keys():
            with open_gradebook(self._out) as book:
                for name in broken.intersection(assignments.names(book)):
                    offers[name] = Offer(assignments.as_given(book, name))
        self._send(Offers(offers))

    def _send(self, message: Offers | Progress) -> None:
        with self._sending:
            self._channel.send(message)


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=_until_done, args=(work,), daemon=True).start()


def _until_done(work: Callable[[], None]) -> NoReturn:
    """Ends the process with the work. The workers then end themselves, as after `kill -9`."""
    try:
        with suppress(EOFError):
            work()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    _until_done(lambda: QueueProcess(Channel(socket.socket(fileno=os.dup(0)))).run())
