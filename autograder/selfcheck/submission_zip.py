"""The zip that a student hands in, and what can be seen to be wrong without running it."""

import io
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from autograder.checks.shown import quoted
from autograder.model.errors import Problem
from autograder.model.files import write_whole
from autograder.notebooks.written import written_answer
from autograder.selfcheck.cell_history import History
from autograder.selfcheck.find_notebook import Saved
from autograder.selfcheck.needed_files import files_in, needs_of, not_promised
from autograder.selfcheck.outline import MAIN_NOTEBOOK, PARTS, FileLimits, Outline, digest
from autograder.selfcheck.personal_link import links_file

ALWAYS_RUNNING = ("ipython", "ipykernel")  # grading has these, as every notebook does
MAX_LISTED = 8
EARLIEST_IN_A_ZIP = (1980, 1, 1, 0, 0, 0)
UNTOUCHED = "The saved notebook is the untouched starter. Save your work, and export again."
UNSAVED = "The zip lacks code that you ran since the last save. To add it, save and export again."


class Export(NamedTuple):
    path: Path
    names: list[str]  # of what it holds, the notebook first
    saved: Saved
    in_grading: dict[str, Path]  # the files that the notebook will find, and the public checks
    originals: tuple[str, ...]  # the student's folders, which it will not find
    warnings: list[str]  # Markdown, as are the notes
    notes: list[str]


def export(
    outline: Outline, handout: Path, saved: Saved, history: History, files: Iterable[str | Path]
) -> Export:
    home = saved.path.parent if saved.path.is_relative_to(handout) else handout
    target = home / f"{outline.name}-submission.zip"
    named = [files] if isinstance(files, str | Path) else files
    asked = {each for name in named for each in _files(home, name)}
    needs = needs_of(saved.notebook, home, {*asked, *_own_modules(home)})
    supplied = _supplied(outline, handout, home)
    edited = [n for n, path in supplied.items() if digest(path.read_bytes()) != outline.supplied[n]]
    edited += outline.changed_checks(handout)
    checks = _checks(outline, handout)
    given = {*checks.values(), *(path for name, path in supplied.items() if name not in edited)}
    wanted = (asked | (needs.files - given)) - {target, saved.path}
    wanted = {path for path in wanted if path.resolve() != links_file().resolve()}
    packed, too_much = _within(outline.room, {p.relative_to(home).as_posix(): p for p in wanted})
    _write(target, saved, packed)

    warnings, notes = [], []
    unsaved = history.unsaved(saved.notebook, saved.time)
    if saved.notebook.code_digest == outline.starter:
        warnings.append(UNTOUCHED)
    elif stale := history.affected(outline.questions, unsaved):
        warnings.append(
            f"The saved notebook lacks the code that you last ran for {listed(stale)}. "
            "Save it, and export again."
        )
    elif unsaved:
        notes.append(UNSAVED)
    warnings += _about_writing(outline, saved)
    warnings += _about_files(edited, outline.supplied.keys() - supplied.keys(), too_much)
    foreign = needs.libraries - {Path(name).parts[0].removesuffix(".py") for name in supplied}
    if outline.libraries and (
        unsure := not_promised(foreign, [*outline.libraries, *ALWAYS_RUNNING])
    ):
        warnings.append(
            f"Your code imports {listed(unsure)}, which the grader may not have. Remove that "
            f"import, and keep to the standard library and {listed(outline.libraries)}."
        )
    unused = re.compile(outline.room.unused if outline.room else "(?!)", re.IGNORECASE)
    seen = {n: path for n, path in packed.items() if not unused.search(n)}
    if aside := sorted(packed.keys() - seen.keys()):
        notes.append(
            f"Your code will not find {listed(aside)} in grading, which sets aside documents, "
            "hidden files and names with a colon."
        )
    names = [f"{saved.path.stem}.ipynb", *packed]
    originals = (str(handout), str(saved.path.parent))
    return Export(target, names, saved, seen | supplied | checks, originals, warnings, notes)


def listed(names: Iterable[str]) -> str:
    shown = [*map(quoted, names)]
    more = f" and {len(shown) - MAX_LISTED} more" if len(shown) > MAX_LISTED + 1 else ""
    return ", ".join(shown[:MAX_LISTED] if more else shown) + more


def _write(target: Path, saved: Saved, packed: dict[str, Path]) -> None:
    buffer, name = io.BytesIO(), f"{saved.path.stem}.ipynb"
    with ZipFile(buffer, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        # Not the clock's time: the same work must give the same zip, or it would use an attempt.
        def entry(inner: str) -> ZipInfo:
            return ZipInfo(inner, max(time.localtime(saved.time)[:6], EARLIEST_IN_A_ZIP))

        # What is tried, even if it is saved again meanwhile.
        archive.writestr(entry(name), saved.content, ZIP_DEFLATED)
        for inner, path in packed.items():
            archive.write(path, inner)
        if any(path.suffix.lower() in (".ipynb", ".zip") for path in packed.values()):
            archive.writestr(entry(MAIN_NOTEBOOK), name)
    write_whole(target, buffer.getvalue())


def _within(room: FileLimits | None, files: dict[str, Path]) -> tuple[dict[str, Path], list[str]]:
    """The files that grading has room for, which takes the smallest first, and the rest."""
    sizes = {name: path.stat().st_size for name, path in files.items()}
    kept, total = set[str](), 0
    for name in sorted(files, key=lambda name: (sizes[name], name)):
        total += sizes[name]
        if not room or (len(kept) < room.files and total <= room.size):
            kept.add(name)
    return {name: files[name] for name in sorted(kept)}, sorted(files.keys() - kept)


def _about_writing(outline: Outline, saved: Saved) -> Iterator[str]:
    required = [q for q in outline.questions if q.manual and not q.extra_credit]
    blank = [q for q in required if not written_answer(saved.notebook, q, outline.headings)[0]]
    if stubs := [q.part_of or q.id for q in blank if q.stubs]:
        yield (
            f"The saved notebook has no answer to {listed(stubs)}. Put your code in the cell "
            "under the question's own heading, save, and export again."
        )
    if empty := [q.id for q in blank if not q.stubs]:
        yield (
            f"The saved notebook has no written answer to {listed(empty)}. Write it in a Markdown "
            "cell under the question's own heading, save, and export again."
        )


def _about_files(edited: list[str], missing: set[str], too_much: list[str]) -> Iterator[str]:
    if edited:
        yield (
            f"You have changed {listed(edited)}, but grading uses the course's own copy, so the "
            "result below may not hold. Keep your changes under another name, and take the "
            "original from the handout again."
        )
    if missing:
        yield (
            f"Grading has {listed(sorted(missing))}, and this folder does not, so the result below "
            "may not hold. Take it from the handout again."
        )
    if too_much:
        yield (
            f"Grading has no room for {listed(too_much)}, so the zip leaves that out. Use fewer or "
            "smaller files, or move those that you do not need out of this folder."
        )


def _supplied(outline: Outline, handout: Path, home: Path) -> dict[str, Path]:
    """Where each of the course's data files is, by its path from a notebook that is graded."""
    folders = [*outline.folders(handout).values(), handout, home]
    return {n: f / n for f in folders for n in outline.supplied if (f / n).is_file()}


def _checks(outline: Outline, handout: Path) -> dict[str, Path]:
    """The public checks, laid out as in a handout, each part's with its own data."""
    found = {}
    for part, folder in outline.folders(handout).items():
        inside = "" if part == outline.name else f"{PARTS}/{part}/"
        code = [path.name for path in outline.check_files(handout) if path.parent == folder]
        for name in (*code, "conftest.py", *(outline.supplied if inside else ())):
            if (folder / name).is_file():
                found[f"{inside}{name}"] = folder / name
    return found


def _own_modules(folder: Path) -> Iterator[Path]:
    """Those imported from the folder itself, which leaves out a virtual environment inside it."""
    for name, module in list(sys.modules.items()):
        stem = folder.joinpath(*name.split("."))
        path = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        is_ours = name.partition(".")[0] == "autograder"
        if path in (Path(f"{stem}.py"), stem / "__init__.py") and path.exists() and not is_ours:
            yield path


def _files(folder: Path, name: str | Path) -> Iterator[Path]:
    path = Path(os.path.normpath(folder / name))
    if not path.is_relative_to(folder) or not path.exists():
        raise Problem(f"{name} is not in {folder}.")
    return files_in(path)
