"""Landlock's first version lets no file be renamed or linked into another folder: it is copied."""

import errno
import os
import shutil
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from tempfile import mktemp
from typing import Any


def stand_in_for_moves(folder: Path) -> None:
    for name in ("rename", "replace", "link"):
        setattr(os, name, _or_copy(getattr(os, name), folder, keep=name == "link"))


def _or_copy(move: Callable[..., None], folder: Path, *, keep: bool) -> Callable[..., None]:
    @wraps(move)
    def stand_in(src: Any, dst: Any, **options: Any) -> None:
        try:
            return move(src, dst, **options)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            source = _located(src, options.get("src_dir_fd"))
            target = _located(dst, options.get("dst_dir_fd"))
            if not (source.is_relative_to(folder) and target.is_relative_to(folder)):
                raise
        # The last step is the real call within one folder, so it fails wherever that would.
        copy = Path(mktemp(dir=target.parent))
        try:
            if _is_folder(source):
                shutil.copytree(source, copy, symlinks=True)
            else:
                shutil.copy(source, copy, follow_symlinks=False)
            move(copy, target)
        finally:
            _remove(copy)
        return None if keep else _remove(source)

    return stand_in


def _located(name: Any, folder_descriptor: int | None) -> Path:
    start = "." if folder_descriptor is None else f"/proc/self/fd/{folder_descriptor}"
    path = Path(start, os.fsdecode(name))
    return path.parent.resolve() / path.name


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _remove(path: Path) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
