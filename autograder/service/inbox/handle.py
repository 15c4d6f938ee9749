"""The server's handle on the queue's process, which it starts again if that ends."""

import os
import socket
import threading
from contextlib import suppress

from autograder.model.errors import Problem
from autograder.sandbox.host.interpreters import start_module
from autograder.service.inbox.messages import Offer, Offers, Progress, Start

STOPPED = "The queue has stopped, and is being started again. Uploads are still taken."
RESTART_SECONDS = 2


class QueueHandle:
    def __init__(self, start: Start) -> None:
        """Returns once the course has been read."""
        self.offers: dict[str, Offer] = {}
        self.progress = Progress()
        self._start = start
        self._closed, self._wanted = threading.Event(), threading.Event()
        self._lock = threading.Lock()
        self._launch()
        try:
            while not self._hear():
                pass
        except EOFError:
            self._process.wait()
            raise Problem("The server's queue did not start.") from None
        self._threads = [threading.Thread(target=f, daemon=True) for f in (self._keep, self._ring)]
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        """Says that there is a new upload. It never waits."""
        self._wanted.set()

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._closed.set()
            self._wanted.set()
            self._channel.connection.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()

    def _launch(self) -> None:
        module = "autograder.service.inbox.process"
        self._process, self._channel = start_module(module, dict(os.environ))
        with suppress(EOFError):
            self._channel.send(self._start)

    def _hear(self) -> bool:
        """Takes one message, and says whether it held the assignments."""
        message = self._channel.receive(Offers | Progress)
        if isinstance(message, Offers):
            self.offers = message.by_name
            return True
        self.progress = message
        return False

    def _keep(self) -> None:
        while True:
            with suppress(EOFError):
                while True:
                    self._hear()
            self.progress = Progress(problems=(STOPPED,))
            with self._lock:
                self._channel.close()
            self._process.wait()
            self._closed.wait(RESTART_SECONDS)
            with self._lock:
                if self._closed.is_set():
                    return
                self._launch()

    def _ring(self) -> None:
        while self._wanted.wait() and not self._closed.is_set():
            self._wanted.clear()
            with self._lock, suppress(EOFError, OSError):
                self._channel.send(None)
            if self._closed.is_set():
                return
