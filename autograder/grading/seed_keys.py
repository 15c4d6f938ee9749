"""The key that a course seed stands for. It imports little, so a worker can be handed it."""

import threading
from hashlib import scrypt

_stretching = threading.Lock()
_keys: dict[int, bytes] = {}


def key_of(course_seed: int) -> bytes:
    """Slow on purpose: a course seed is short, and a shown input would confirm a guess at it."""
    with _stretching:
        if course_seed not in _keys:
            text = str(course_seed).encode()
            _keys[course_seed] = scrypt(
                text, salt=b"notebook-autograder", n=2**15, r=8, p=1, maxmem=2**26
            )
        return _keys[course_seed]


def take_key(course_seed: int, key: bytes) -> None:
    """One that the grader worked out, once for all its workers and while they started."""
    _keys[course_seed] = key
