"""Keeps `grade` and the server, or two of `grade`, from running the same notebook twice."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock


@contextmanager
def whole_class(out: Path, name: str) -> Iterator[None]:
    """Waits for any other batch, and for the notebooks that the server is in the middle of."""
    with FileLock(out / f".{name}.lock"):
        with FileLock(out / f".{name}.running"):
            pass
        yield


@contextmanager
def one_notebook(out: Path, name: str) -> Iterator[bool]:
    """Says whether the server may grade one now. If so, no batch begins until it is done."""
    import fcntl  # for shared locks. The server needs Linux, but `grade --scheduler` does not

    with (out / f".{name}.running").open("a") as running:
        fcntl.flock(running, fcntl.LOCK_SH)
        yield not batch_is_running(out, name)


def batch_is_running(out: Path, name: str) -> bool:
    import fcntl

    with (out / f".{name}.lock").open("a") as batch:
        try:
            fcntl.flock(batch, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False
