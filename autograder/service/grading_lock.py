"""Keeps `grade` and the server, or two of `grade`, from running the same notebook twice."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def whole_class(out: Path, name: str) -> Iterator[None]:
    """Waits for any other batch, and for the notebooks that the server is in the middle of."""
    with _alone(out / f".{name}.lock"):
        with _alone(out / f".{name}.running"):
            pass
        yield


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    if sys.platform == "win32":
        from filelock import FileLock  # slow to import

        with FileLock(path):
            yield
    else:
        import fcntl

        with path.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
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
