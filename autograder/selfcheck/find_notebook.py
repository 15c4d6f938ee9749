"""Which saved file is the notebook in use. A kernel is not told of Rename or Save As."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from autograder.model.errors import Problem
from autograder.model.records import Notebook
from autograder.notebooks.reader import Unreadable, read_notebook
from autograder.selfcheck.cell_history import History


class Saved(NamedTuple):
    path: Path
    content: bytes
    notebook: Notebook
    time: float


def read_saved(path: Path) -> Saved:
    content = path.read_bytes()
    return Saved(path, content, read_notebook(content, path.name), path.stat().st_mtime)


class NotebookFinder:
    """The clues as they were when the notebook's first cell ran."""

    def __init__(self, namespace: Mapping[str, Any], handout: Path) -> None:
        said = namespace.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
        # Some servers give the path from their own root. A kernel starts beside its notebook.
        path = Path(said) if Path(said).is_absolute() else Path.cwd() / Path(said).name
        self._opened = path.resolve() if path.suffix == ".ipynb" else None
        self._identity = _identity(self._opened) if self._opened else None
        homes = [self._opened.parent] if self._opened else []
        self._folders = list(dict.fromkeys([*homes, Path.cwd().resolve(), handout]))

    def named(self, name: str | Path) -> Saved:
        for path in (f / n for n in (name, f"{name}.ipynb") for f in self._folders):
            if path.is_file():
                return read_saved(path.resolve())
        raise Problem(f"{name} is not in {self._folders[0]}.")

    def in_use(self, history: History, starter: str) -> Saved:
        """Raises Problem rather than guess between notebooks that differ."""
        found = self._notebooks()
        if not found:
            raise Problem(f"there is no saved notebook in {self._folders[0]}. Save this one there.")
        shared = {each.path: history.shared_with(each.notebook) for each in found}
        related = [each for each in found if shared[each.path]]
        renamed = [e for e in related if self._identity and _identity(e.path) == self._identity]
        opened = next(iter(renamed + [e for e in found if e.path == self._opened]), None)
        worked_on = [each for each in related or found if each.notebook.code_digest != starter]
        if opened:
            # Only Save As, or work in another tab, leaves a newer file that differs.
            newer = [each for each in worked_on if each.time > opened.time and shared[each.path]]
            rivals = [opened, *(each for each in newer if each.notebook != opened.notebook)]
        else:
            rivals = worked_on or related or found
        newest = max(rivals, key=lambda each: each.time)
        others = [each for each in rivals if each.notebook != newest.notebook]
        if all(shared[each.path] < shared[newest.path] for each in others):
            return newest
        calls = (f'grader.export("{self._shown(each.path)}")' for each in (newest, *others))
        raise Problem(
            "it is not clear which notebook this is. Save it, and run the line that has the name "
            "on its tab:\n\n    " + "\n    ".join(calls)
        )

    def _notebooks(self) -> list[Saved]:
        found = []
        for path in (path for folder in self._folders for path in sorted(folder.glob("*.ipynb"))):
            with suppress(*(() if path == self._opened else (Unreadable, OSError))):
                found.append(read_saved(path))
        return found

    def _shown(self, path: Path) -> str:
        return path.name if path.parent == self._folders[0] else path.as_posix()


def _identity(path: Path) -> tuple[int, int] | None:
    """A file keeps this when it is renamed. Some disks give every file the number 0."""
    with suppress(OSError):
        status = path.stat()
        return (status.st_dev, status.st_ino) if status.st_ino else None
    return None
