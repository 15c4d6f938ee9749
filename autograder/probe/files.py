"""Files that a check and a notebook both use. Each side has its own, and only content crosses."""

import io
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

Files = Mapping[str, bytes | None]  # by relative path. A folder's ends in "/", and None is gone

MAX_FOLDER_BYTES = 8 * 1024 * 1024
MAX_FILES = 1000


class Folder:
    """One side's copy of a check's `tmp_path`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._agreed: dict[str, bytes] = {}

    def changes(self) -> Files:
        """Since both copies were last alike. Raises OverflowError if it holds too much."""
        now: dict[str, bytes] = {}
        size = 0
        for path in _within(self.path):
            name = path.relative_to(self.path).as_posix()
            size += path.stat().st_size if path.is_file() else 0
            if size > MAX_FOLDER_BYTES or len(now) >= MAX_FILES:
                raise OverflowError
            if path.is_dir():
                now[f"{name}/"] = b""
            elif path.is_file():
                now[name] = path.read_bytes()
        before, self._agreed = self._agreed, now
        gone = dict.fromkeys(sorted(before.keys() - now.keys(), reverse=True))
        return gone | {name: data for name, data in now.items() if before.get(name) != data}

    def apply(self, files: Files) -> None:
        for name, data in files.items():
            path = inside(self.path, name)
            self._copy_links(path)
            if data is None:
                (path.rmdir if name.endswith("/") else path.unlink)()
                del self._agreed[name]
                continue
            if name.endswith("/"):
                path.mkdir(exist_ok=True)
            else:
                path.write_bytes(data)
            self._agreed[name] = data
            if len(self._agreed) > MAX_FILES:
                raise ValueError("too many files")
        if sum(map(len, self._agreed.values())) > MAX_FOLDER_BYTES:
            raise ValueError("too large")

    def _copy_links(self, path: Path) -> None:
        """A check may link to the course's data, which the notebook must not change."""
        for each in reversed((path, *path.parents)):
            if self.path in each.parents and each.is_symlink():
                target = each.resolve()
                each.unlink()
                if target.is_dir():
                    shutil.copytree(target, each, copy_function=shutil.copyfile)
                elif target.is_file():
                    shutil.copyfile(target, each)
        if path.is_file() and path.stat().st_nlink > 1:
            path.unlink()
            path.touch()


def _within(folder: Path) -> Iterator[Path]:
    """Each folder before what it holds. Unlike `rglob`, it follows links."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        yield path
        yield from _within(path)


def inside(folder: Path, name: str) -> Path:
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts:
        raise ValueError("outside the folder")
    return folder / relative


class _Remembering:
    """An open file in memory, whose content can still be sent once it is closed."""

    last: str | bytes = ""

    def close(self: Any) -> None:
        if not self.closed:
            self.last = self.getvalue()
        super().close()  # type: ignore[misc]


class TextFile(_Remembering, io.StringIO):
    pass


class BinaryFile(_Remembering, io.BytesIO):
    pass


def opened(content: str | bytes, position: int, closed: bool) -> TextFile | BinaryFile:
    file = TextFile(content) if isinstance(content, str) else BinaryFile(content)
    file.seek(min(position, len(content)))
    if closed:
        file.close()
    return file


def file_state(file: Any) -> tuple[str | bytes, int, bool]:
    """Its content, its position, and whether it is closed."""
    if file.closed:
        return getattr(file, "last", ""), 0, True
    if isinstance(file, io.StringIO | io.BytesIO):
        return file.getvalue(), file.tell(), False
    if not file.readable():
        file.flush()
        data = Path(file.name).read_bytes()
        written = data.decode(file.encoding) if isinstance(file, io.TextIOBase) else data
        return written, len(written), False
    unread = len(file.read())
    file.seek(0)
    content = file.read()
    _move(file, len(content) - unread)
    return content, len(content) - unread, False


def overwrite_file(file: Any, new: Any) -> None:
    (content, position, closed), old = file_state(new), file_state(file)[0]
    if content != old:
        file.seek(0)
        file.truncate()
        file.write(content)
        file.flush()
    if closed:
        file.close()
    elif file.readable():
        _move(file, position)


def _move(file: Any, position: int) -> None:
    file.seek(0)  # a text file cannot seek by characters
    file.read(position)
