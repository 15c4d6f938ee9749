"""The seeds of the checks' inputs. None of them enters the sandbox."""

import threading
from functools import cache
from hashlib import scrypt

from autograder.checks.fixtures import seed_from

_stretching = threading.Lock()


def scoring_seed(course_seed: int) -> int:
    """For the inputs that decide the points. They are the same for the whole class."""
    return seed_from(_key(course_seed), "scoring")


def example_seed(course_seed: int, code_digest: str, number: int) -> int:
    """For inputs that a report may show. They follow the notebook's code."""
    return seed_from(_key(course_seed), "example", code_digest, number)


def start_on(course_seed: int) -> None:
    """Works the seed's key out in a thread, since a new worker mostly waits for its first cells."""
    threading.Thread(target=_key, args=(course_seed,), daemon=True).start()


def _key(course_seed: int) -> bytes:
    with _stretching:
        return _stretched(course_seed)


@cache
def _stretched(course_seed: int) -> bytes:
    """Slow on purpose: a course seed is short, and a shown input would confirm a guess at it."""
    return scrypt(
        str(course_seed).encode(), salt=b"notebook-autograder", n=2**15, r=8, p=1, maxmem=2**26
    )
