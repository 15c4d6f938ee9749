"""The zip that a student hands in, and what looks wrong with the notebook in it."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from autograder.checks.shown import quoted
from autograder.errors import Problem
from autograder.files import write_whole
from autograder.notebooks.code import statements
from autograder.notebooks.reader import Unreadable, read_notebook
from autograder.notebooks.written import written_answer
from autograder.records import Notebook
from autograder.student.outline import Outline


class Export(NamedTuple):
    path: Path
    names: list[str]  # of what it holds, the notebook first
    saved: datetime
    warnings: list[str]  # Markdown


def export(
    outline: Outline,
    folder: Path,
    namespace: Mapping[str, Any],
    notebook: str | Path | None,
    files: Iterable[str | Path],
) -> Export:
    if "google.colab" in sys.modules and not notebook:
        raise Problem("on Colab, use File > Download > Download .ipynb, and hand in that file.")
    history = _history(namespace)
    path = folder / notebook if notebook else _this_notebook(outline, folder, history)
    content = path.read_bytes()
    warnings = list(_warnings(outline, read_notebook(content, path.name), history))
    named = [files] if isinstance(files, str | Path) else files
    others = {*_own_modules(folder), *(each for name in named for each in _files(folder, name))}
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.write(path, f"{path.stem}.ipynb")
        target = folder / f"{outline.name}-submission.zip"
        # Otter refuses a submission with two notebooks.
        for other in sorted(each for each in others - {target} if each.suffix != ".ipynb"):
            archive.write(other, other.relative_to(folder))
        names = archive.namelist()
    write_whole(target, buffer.getvalue())
    return Export(target, names, datetime.fromtimestamp(path.stat().st_mtime), warnings)


def _history(namespace: Mapping[str, Any]) -> list[str]:
    """The cells that this kernel has run, as they were typed."""
    shell = namespace["get_ipython"]() if "get_ipython" in namespace else None
    return list(shell.history_manager.input_hist_raw) if shell else []


def _this_notebook(outline: Outline, folder: Path, history: Sequence[str]) -> Path:
    """The one most like what was run. A kernel is not told of Rename or Save As."""
    ran = {source.strip() for source in history}
    ranks = {}
    for path in folder.glob("*.ipynb"):
        with suppress(Unreadable):
            saved = read_notebook(path.read_bytes(), path.name)
            stale = _stale_questions(outline, saved, history)
            alike = ran.intersection(map(str.strip, _code(saved)))
            ranks[path] = -len(stale), len(alike), path.stat().st_mtime
    if not ranks:
        raise Problem(f"there is no saved notebook in {folder}. Save this one there.")
    return max(ranks, key=ranks.__getitem__)


def _warnings(outline: Outline, saved: Notebook, history: Sequence[str]) -> Iterator[str]:
    if saved.code_digest == outline.starter:
        yield "The saved notebook is the untouched starter. Save your work, and export again."
    elif stale := _stale_questions(outline, saved, history):
        yield (
            f"The saved notebook lacks the code that you last ran for {_listed(stale)}. "
            "Save it, and export again."
        )
    written = [question for question in outline.questions if question.manual]
    if empty := [q.id for q in written if not written_answer(saved, q, outline.headings)[0]]:
        yield f"The saved notebook has no written answer to {_listed(empty)}."


def _stale_questions(outline: Outline, saved: Notebook, history: Sequence[str]) -> list[str]:
    """Those whose answer, or anything that it draws on, was last run in another form."""
    on_disk = {each.source.strip() for source in _code(saved) for each in statements(source)}
    latest = {name: s for source in history for s in statements(source) for name in s.binds}

    def is_stale(names: set[str]) -> bool:
        while (
            more := {used for name in names & latest.keys() for used in latest[name].uses} - names
        ):
            names |= more
        return any(latest[name].source.strip() not in on_disk for name in names & latest.keys())

    return [question.id for question in outline.questions if is_stale(set(question.defines))]


def _own_modules(folder: Path) -> Iterator[Path]:
    """Those imported from the folder itself, which leaves out a virtual environment inside it."""
    for name, module in list(sys.modules.items()):
        stem = folder.joinpath(*name.split("."))
        path = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        is_ours = name.partition(".")[0] == "autograder"
        if path in (Path(f"{stem}.py"), stem / "__init__.py") and not is_ours:
            yield path


def _files(folder: Path, name: str | Path) -> list[Path]:
    path = Path(os.path.normpath(folder / name))
    if not path.is_relative_to(folder) or not path.exists():
        raise Problem(f"{name} is not in {folder}.")
    return [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path]


def _code(notebook: Notebook) -> list[str]:
    return [cell.source for cell in notebook.cells if cell.kind == "code"]


def _listed(questions: Iterable[str]) -> str:
    return ", ".join(map(quoted, questions))
