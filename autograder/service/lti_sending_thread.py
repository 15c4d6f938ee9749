"""Keeps grades going to the LMS for as long as the course server runs."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from autograder.gradebook import lti_outbox, lti_platforms
from autograder.gradebook.database import open_gradebook
from autograder.lms.lti import tool_key
from autograder.lms.lti.services import ServiceClient
from autograder.service.lti_sending import Noted, Sender

SHORTEST_REST, LONGEST_REST = 0.5, 10  # seconds
REST_PER_WORK = 30  # at a deadline the gradebook changes all the time, and uploads come first


@contextmanager
def sending(out: Path, noted: Noted) -> Iterator[None]:
    """Leaving waits for no platform, since nothing is lost if a send is cut off."""
    stop = threading.Event()
    thread = threading.Thread(target=_run, args=(out, noted, stop), name="lti-grades", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(2)


def _run(out: Path, noted: Noted, stop: threading.Event) -> None:
    connect = lru_cache(1)(lambda platform: ServiceClient(platform, tool_key.load(out)))
    while not stop.is_set():
        try:
            with open_gradebook(out) as book:
                sender = Sender(book, connect, noted, stop=stop)
                while not stop.is_set():
                    start = time.thread_time()
                    if not sender.step():
                        earned = REST_PER_WORK * (time.thread_time() - start)
                        stop.wait(min(SHORTEST_REST + earned, LONGEST_REST))
        except Exception as error:  # a full disk, say: sending must outlive it
            logging.getLogger(__name__).error("Grades cannot be sent to the LMS: %s", error)
            with suppress(Exception), open_gradebook(out) as book:
                if platform := lti_platforms.linked(book):
                    retry = lti_outbox.Retry(1, 0, f"This server failed: {error}")
                    lti_outbox.change_contact(book, platform, retry=retry)
            stop.wait(LONGEST_REST)
