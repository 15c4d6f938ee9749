"""Our own faults in the queue: what staff are told of them, and when the work is tried again."""

import sqlite3
import time
from collections.abc import Container, Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from autograder.service.inbox.editions import explain

FIRST_WAIT, LONGEST_WAIT = 2, 3600  # seconds
LONGEST_WAIT_FOR_DISK = 8
MOST_TOLD = 20


class _Setback(NamedTuple):
    text: str
    wait: float
    until: float


class Setbacks:
    def __init__(self) -> None:
        self._by_key: dict[Hashable, _Setback] = {}

    def is_due(self, key: Hashable) -> bool:
        setback = self._by_key.get(key)
        return not setback or setback.until <= time.monotonic()

    @contextmanager
    def guard(self, key: Hashable, what: str) -> Iterator[None]:
        """An error inside is noted under `key`, and goes no further."""
        try:
            yield
        except Exception as error:
            of_disk = isinstance(error, OSError | sqlite3.OperationalError)
            longest = LONGEST_WAIT_FOR_DISK if of_disk else LONGEST_WAIT
            before = self._by_key.get(key)
            wait = min(4 * before.wait, longest) if before else FIRST_WAIT
            self._by_key[key] = _Setback(f"{what}: {explain(error)}", wait, time.monotonic() + wait)
        else:
            self._by_key.pop(key, None)

    def keep_only(self, keys: Container[Hashable]) -> None:
        for key in list(self._by_key):
            if key not in keys:
                self._by_key.pop(key, None)

    def forget_all(self) -> None:
        self._by_key = {}

    def texts(self) -> list[str]:
        return list(dict.fromkeys(each.text for each in list(self._by_key.values())))[:MOST_TOLD]
