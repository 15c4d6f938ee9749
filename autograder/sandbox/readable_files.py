"""Which files a notebook may read: the system's, Python's and shared libraries, less secrets."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

SYSTEM = (
    *("/bin", "/lib", "/lib64", "/sbin", "/usr", "/nix/store"),
    *("/etc/alternatives", "/etc/fonts", "/etc/group", "/etc/ld.so.cache", "/etc/localtime"),
    *("/etc/mime.types", "/etc/nsswitch.conf", "/etc/os-release", "/etc/passwd"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
    *("/dev/random", "/dev/urandom", "/dev/zero"),
)
# Where the course lies beside Python or this package, what may be read includes files that come
# and go during a batch, such as an editor's. One that is gone must not stop the sandbox.
GONE = (FileNotFoundError, NotADirectoryError)
ELF = b"\x7fELF"


def readable(folder: Path, secrets: list[Path]) -> dict[Path, bool]:
    """What a notebook in `folder` may read. False marks a folder that it may only list."""
    # The scratch folders of other workers may lie beside ours.
    excluded = [*secrets, folder.parents[1]]
    roots = existing(*SYSTEM) | python_folders(secrets)
    pieces = dict(piece for root in roots for piece in without(root, excluded))
    for library in {path.resolve() for path in shared_libraries(secrets)} - set(secrets):
        if not any(map(pieces.get, library.parents)):
            pieces[library] = True
    return pieces


def existing(*names: str) -> set[Path]:
    return {path for name in names if name and (path := Path(name).resolve()).exists()}


def python_folders(secrets: list[Path]) -> set[Path]:
    return existing(sys.prefix, sys.base_prefix, *sys.path) - set(secrets)


def shared_libraries(secrets: list[Path]) -> Iterator[Path]:
    """The libraries on LD_LIBRARY_PATH, one by one: that path may name a home folder."""
    for folder in map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)):
        with suppress(OSError):  # module systems leave folders on it that are gone or closed
            if folder.is_absolute() and folder.resolve() not in secrets:
                yield from filter(_is_library, folder.glob("*.so*"))


def without(path: Path, excluded: list[Path]) -> Iterator[tuple[Path, bool]]:
    """`path` in the largest pieces that hold nothing excluded; False marks a folder split up."""
    if path in excluded:
        return
    beneath = [other for other in excluded if other.is_relative_to(path)]
    yield path, not beneath
    if beneath:
        for child in path.iterdir():
            if not child.is_symlink():
                yield from without(child, beneath)


def _is_library(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(ELF)) == ELF
    return False
