"""The platforms' public keys: remembered for a while, and fetched again when they rotate."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import jwt
import msgspec

from autograder.lms.lti.services import BadReply, ServiceError, Unreachable, fetch

FRESH_SECONDS = 300  # so long a key that the platform has withdrawn may still be accepted
STALE_SECONDS = 3600  # the same, while the platform does not answer
FETCH_SECONDS = 10
WAIT_SECONDS = 2  # for another launch's fetch, as a thread that waits serves no upload
BURST = 20  # fetches, and then one a second: anyone can send a token with an unknown key
MIN_BITS = 2048


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


class _Known(NamedTuple):
    at: float
    keys: list[jwt.PyJWK]


class PlatformKeys:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._known: dict[str, _Known] = {}
        self._paid_until = clock()

    def candidates(self, url: str, kid: object) -> Iterator[jwt.PyJWK]:
        """The remembered keys of that id, and then, if none served, the platform's present ones."""

        def named(known: _Known) -> list[jwt.PyJWK]:
            return [key for key in known.keys if kid is None or key.key_id in (kid, None)]

        known = self._known.get(url)
        if known and self._clock() < known.at + FRESH_SECONDS:
            yield from named(known)
        try:
            yield from named(self._newer(url, known))
        except ServiceError:
            if known and self._clock() < known.at + STALE_SECONDS:
                yield from named(known)
            raise

    def _newer(self, url: str, than: _Known | None) -> _Known:
        if not self._lock.acquire(timeout=WAIT_SECONDS):
            raise Unreachable("The LMS is slow to answer.")
        try:
            if self._known.get(url) is than:
                now = self._clock()
                if self._paid_until >= now + BURST:
                    raise Unreachable("They were asked for too often just now.")
                self._paid_until = max(self._paid_until, now) + 1
                self._known[url] = _Known(now, _fetched(url))
            return self._known[url]
        finally:
            self._lock.release()


def _fetched(url: str) -> list[jwt.PyJWK]:
    keys = []
    for each in fetch(url, seconds=FETCH_SECONDS).parsed(_KeySet).keys:
        if each.get("use", "sig") == "sig" and each.get("alg", "RS256") == "RS256":
            with suppress(jwt.PyJWTError, ValueError, TypeError):  # a set may hold other kinds
                keys.append(jwt.PyJWK(each, "RS256"))
    if not (strong := [key for key in keys if key.key.key_size >= MIN_BITS]):
        raise BadReply(f"{url} lists no RS256 key of at least {MIN_BITS} bits.")
    return strong
