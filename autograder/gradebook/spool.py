"""Uploads on their way into the gradebook: a file each, so that no receipt waits for its lock."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack

from autograder.model.files import PARTIAL, drafted
from autograder.model.limits import MB
from autograder.model.upload import Upload

FOLDER = ".spool"
KEPT_FREE = 2 * MB  # so that staff can still save a mark when uploads have filled the disk


class Spooled(NamedTuple):
    upload: Upload
    files: dict[str, bytes]


def prepare(out: Path) -> None:
    """Makes the folder, and deletes what a killed server had only half written."""
    (out / FOLDER).mkdir(mode=0o700, exist_ok=True)
    _sync(out)
    for path in (out / FOLDER).glob(f".*{PARTIAL}"):
        path.unlink()


def put(out: Path, upload: Upload, files: dict[str, bytes]) -> None:
    """Once this returns, the upload outlasts a power cut. After an OSError nothing is kept."""
    path = _path(out, upload)
    if shutil.disk_usage(out).free < 2 * upload.size + KEPT_FREE:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path.parent))
    try:
        with drafted(path, private=True) as draft:
            draft.write_bytes(msgpack.encode((upload, files)))
            _sync(draft)
        _sync(path.parent)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def read(out: Path, *, account: int | str = "*", upload_id: str = "*") -> Iterator[Spooled]:
    """Read this before the gradebook: an upload leaves it only once it is there."""
    for path in sorted((out / FOLDER).glob(f"{account}-{upload_id}.upload")):
        with suppress(FileNotFoundError):
            yield msgpack.decode(path.read_bytes(), type=Spooled)


def count(out: Path) -> int:
    return len(list((out / FOLDER).glob("*.upload")))


def remove(out: Path, upload: Upload) -> None:
    _path(out, upload).unlink(missing_ok=True)


def _path(out: Path, upload: Upload) -> Path:
    return out / FOLDER / f"{upload.account}-{upload.id}.upload"


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
