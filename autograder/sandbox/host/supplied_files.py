"""The assignment's data in a kernel's folder. It is written again only if a notebook changed it.

Times and sizes cannot tell that: on tmpfs, a write through a mapping changes neither. So Linux
is asked to report each use of each file, which a notebook can neither see nor prevent.
"""

import fcntl
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from autograder.sandbox import folders
from autograder.sandbox.linux import FileEvent, FileEvents

FOLDER_CHANGES = FileEvent.ATTRIB | FileEvent.MOVE_SELF | FileEvent.DELETE_SELF
FILE_CHANGES = FOLDER_CHANGES | FileEvent.MODIFY | FileEvent.CLOSE_WRITE


class SuppliedFiles:
    """Its methods are for the times when no notebook's process is alive."""

    def __init__(self, folder: Path, files: dict[str, bytes]) -> None:
        self.files = files
        self._folder = folder
        self._paths = {folder / name for name in files}
        self._folders = {folder / above for name in files for above in Path(name).parents[:-1]}
        self._moment = time.time() - 2  # so that any later change shows, even in whole seconds
        self._events: FileEvents | None = None
        self._watched: dict[int, Path] = {}
        self._opened: set[Path] = set()
        self._folder_sizes: list[int] = []
        self._is_laid_out = self._is_changed = False

    def lay_out(self) -> None:
        if self._is_laid_out and not self._have_changed():
            return
        self._is_laid_out = False
        folders.empty(self._folder)
        for folder in sorted(self._folders):
            folder.mkdir()
        for name, content in self.files.items():
            (self._folder / name).write_bytes(content)
        owner = self._folder.stat()
        if owner.st_uid != os.geteuid():
            for path in (*self._folders, *self._paths):
                os.chown(path, owner.st_uid, owner.st_gid)
        self._folder_sizes, self._is_changed = self._sizes_of_folders(), False
        self._watch()
        self._wipe_traces()
        self._is_laid_out = True

    def are_all_there_is(self) -> bool:
        """Whether the folder holds these files as they were laid out, and nothing else."""
        return not self._have_changed() and not self._strays()

    def tidy(self) -> None:
        """Leaves the folder as it was laid out, or else empty."""
        self._is_laid_out = False
        with suppress(OSError):
            if self._are_intact():
                for path in self._strays():
                    folders.remove(path)
                self._wipe_traces()
                self._is_laid_out = True
        if not self._is_laid_out:
            folders.empty(self._folder)

    def _are_intact(self) -> bool:
        # That a file was written is reported when it is closed, and a descriptor that was sent
        # into a socket can outlive its process. So the events count only once nothing is open.
        return (
            not self._have_changed()
            and all(map(_is_closed_everywhere, self._opened))
            and not self._have_changed()
            and self._sizes_of_folders() == self._folder_sizes
        )

    def _watch(self) -> None:
        self._watched = {}
        if not self.files:
            return
        try:
            events = self._events = self._events or FileEvents()
            for path in self._folders:
                self._watched[events.watch(path, FOLDER_CHANGES)] = path
            for path in self._paths:
                self._watched[events.watch(path, FILE_CHANGES | FileEvent.OPEN)] = path
        except OSError:  # the user may watch only so many
            self._is_changed = True

    def _have_changed(self) -> bool:
        for watch, event in self._events.take() if self._events else ():
            if watch in self._watched and event == FileEvent.OPEN:
                self._opened.add(self._watched[watch])
            elif watch in self._watched or event & FileEvent.OVERFLOW:
                self._is_changed = True
        return self._is_changed

    def _strays(self) -> list[Path]:
        found = (path for folder in (self._folder, *self._folders) for path in folder.iterdir())
        return [path for path in found if path not in self._paths and path not in self._folders]

    def _sizes_of_folders(self) -> list[int]:
        """A folder that has held many files stays large, and counts against the disk limit."""
        return [folder.stat().st_size for folder in self._folders]

    def _wipe_traces(self) -> None:
        """Every file alike, as a new time on one would show that the last notebook read it."""
        for path in (self._folder, *self._folders, *self._paths):
            os.utime(path, (self._moment, self._moment))
        self._opened.clear()
        if self._events:
            self._events.take()


def _is_closed_everywhere(path: Path) -> bool:
    """Linux grants a write lease only then."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        # If a backup opens it just now, the signal that we get is one that does nothing.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError:
        return False
    finally:
        os.close(descriptor)
    return True
