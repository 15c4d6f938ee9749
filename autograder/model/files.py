"""Writing files so that a reader, or a crash, never sees half of one."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial"


@contextmanager
def drafted(path: Path, *, private: bool = False) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole.

    A `private` one can be read by its owner alone.
    """
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}-{threading.get_ident()}{PARTIAL}")
    try:
        draft.touch(mode=0o600 if private else 0o666)
        yield draft
        os.replace(draft, path)  # noqa: PTH105  (the method parses the path anew, which is slower)
    except BaseException as error:
        draft.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise type(error)(error.errno, error.strerror, str(path)) from error
        raise


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    with drafted(path, private=private) as draft:
        draft.write_bytes(content)
