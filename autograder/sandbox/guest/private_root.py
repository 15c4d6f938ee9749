"""Without Landlock, a kernel gets a root folder of its own, which holds only what it may read."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autograder.sandbox import linux
from autograder.sandbox.readable_files import GONE, SYSTEM, shared_libraries


class PrivateRoot:
    def __init__(self, folder: Path, readable: dict[Path, bool], secrets: list[Path]) -> None:
        self._folder = folder.resolve()
        self._root = self._folder.with_name("root")
        self._root.mkdir()
        # The loader finds a program's own libraries through /proc/self/exe.
        whole = {path for path in readable if readable[path]} | {Path(os.devnull), Path("/proc")}
        self._shown = [path for path in whole if whole.isdisjoint(path.parents)]
        split = [path for path in readable if not readable[path]]
        self._folders = [self._folder, *split]
        named = (*SYSTEM, sys.executable, sys.prefix, sys.base_prefix, *sys.path)
        ways = [*map(Path, named), *shared_libraries(secrets), folder]
        ways += [child for path in split for child in path.iterdir()]
        self._links: dict[Path, Path] = {}
        for way in filter(os.path.exists, ways):
            with suppress(*GONE):
                self._links.update(_links(way))

    def enter_as_root(self) -> None:
        """The caller goes on to become a user who owns none of what is shown."""
        linux.own_mounts()
        self._show()
        self._move_in()

    def enter_as_oneself(self) -> None:
        """The caller may own what is shown, so all but its own folder is read-only."""
        linux.own_users_and_mounts()
        self._show()
        linux.make_read_only(self._root)
        self._move_in()

    def _show(self) -> None:
        linux.mount("tmpfs", self._root, "tmpfs", options="mode=755")
        umask = os.umask(0o022)
        # All is laid out before anything is mounted, so that nothing is written to a real folder.
        for path in (*self._folders, *self._shown):
            self._inside(path.parent).mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                self._inside(path).mkdir(exist_ok=True)
            else:
                self._inside(path).touch()
        for link, target in self._links.items():
            self._inside(link.parent).mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self._inside(link).symlink_to(target)
        os.umask(umask)
        for path in self._shown:
            with suppress(*GONE):
                linux.mount(str(path), self._inside(path), flags=linux.MS_BIND | linux.MS_REC)

    def _move_in(self) -> None:
        linux.mount(str(self._folder), self._inside(self._folder), flags=linux.MS_BIND)
        os.chroot(self._root)
        os.chdir(self._folder)

    def _inside(self, path: Path) -> Path:
        return self._root / path.relative_to("/")


def _links(path: Path) -> Iterator[tuple[Path, Path]]:
    """Each symbolic link that is followed on the way to `path`, with where it points."""
    for step in (path, *path.parents):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link, link.readlink()
            yield from _links(link.parent / link.readlink())
