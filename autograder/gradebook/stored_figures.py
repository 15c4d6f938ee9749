"""Pictures are stored once each, by digest. A stored cell holds the digest in a picture's place."""

from collections.abc import Callable, Sequence
from hashlib import sha256

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook.database import Gradebook
from autograder.model.records import PICTURES, CellResult, Output


class SetAside:
    """One run's pictures, on their way into the gradebook."""

    def __init__(self) -> None:
        self._by_digest: dict[str, bytes] = {}

    def taken_from(self, cells: Sequence[CellResult]) -> tuple[CellResult, ...]:
        return _with_pictures(cells, self._take)

    def store(self, book: Gradebook) -> None:
        book.executemany("INSERT OR IGNORE INTO figures VALUES (?, ?)", self._by_digest.items())

    def _take(self, picture: Output) -> Output:
        encoded = msgpack.encode(picture)
        digest = sha256(encoded).hexdigest()
        self._by_digest[digest] = encoded
        return Output(picture.kind, text=digest)


def load(book: Gradebook, digest: str) -> Output | None:
    row = book.execute("SELECT output FROM figures WHERE digest = ?", (digest,)).fetchone()
    return msgpack.decode(row[0], type=Output) if row else None


def put_back(book: Gradebook, cells: Sequence[CellResult]) -> tuple[CellResult, ...]:
    return _with_pictures(cells, lambda stored: load(book, stored.text) or stored)


def _with_pictures(
    cells: Sequence[CellResult], change: Callable[[Output], Output]
) -> tuple[CellResult, ...]:
    return tuple(
        replace(cell, outputs=tuple(change(o) if o.kind in PICTURES else o for o in cell.outputs))
        for cell in cells
    )
