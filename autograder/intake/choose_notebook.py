"""From one attempt's files, the notebook to grade and the files that it may need."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from autograder.intake import helper_notebooks, sources
from autograder.intake.fit import Fit, Judge
from autograder.lms.attempts import File, text_name
from autograder.lms.personal_names import is_notebook, stem
from autograder.model.limits import MAX_FILE_BYTES, MAX_FILES, NEVER_NEEDED
from autograder.model.records import Status
from autograder.notebooks.reader import Unreadable, check_size, read_notebook
from autograder.selfcheck.outline import FILE_NAME, MAIN_NOTEBOOK

MAX_NOTEBOOKS = 20
MAX_ZIPS = 10
# A damaged or misplaced notebook says more than the blank one beside it.
BLANK, MISPLACED, DAMAGED, ANSWERED = range(4)
OTTERS_OWN = re.compile(rf"__zip_filename__|{MAIN_NOTEBOOK}|.*\.otter")
SAFE_NAME = re.compile(r"[^.\\:][^\\:]*")


@dataclass(frozen=True)
class Work:
    file_name: str
    lms_name: str = ""
    content: bytes | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    problem: Status | None = None
    cause: str = ""
    notes: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()  # all that hold answers to this assignment, if several do
    notebooks: frozenset[str] = frozenset()  # those of `files` that are notebooks
    alone: bool = True  # whether the attempt holds no other notebook
    partial: tuple[str, ...] = ()  # its notebooks' names, if the assignment has more than those
    blank: bool = False  # whether its code answers nothing


class Candidate(NamedTuple):
    file: File
    fit: Fit = Fit()
    fault: str = ""
    runs: frozenset[str] = frozenset()  # the stems of the notebooks that it runs

    @property
    def tier(self) -> int:
        if self.fault:
            return DAMAGED
        return MISPLACED if self.fit.made_for else BLANK if self.fit.blank else ANSWERED


def choose_work(files: Sequence[File], judge: Judge, *, scripts: bool) -> Work:
    with _unpacked(files, judge) as (unpacked, faults):
        own = [f for f in unpacked if not f.is_clutter and not OTTERS_OWN.fullmatch(f.name)]
        found = [file for file in own if is_notebook(file.name)]
        found = found or [file for file in own if scripts and file.name.lower().endswith(".py")]
        found = found or [file for file in own if _looks_like_notebook(file)]
        found.sort(key=lambda file: (len(file.parts), -file.order))
        packed_along = _packed_along(unpacked, found)
        found = [file for file in found if file not in packed_along]
        if len(found) == 1 and not faults:
            chosen, content = _examine(found[0], judge)
            answered = []
        else:
            candidates = [_examine(file, judge)[0] for file in found[:MAX_NOTEBOOKS]] + faults
            if not candidates:
                return _no_notebook(own)
            mains = [c for c in candidates if not any(_serves(c, o, judge) for o in candidates)]
            chosen = max(mains or candidates, key=lambda candidate: _rank(candidate, judge))
            answered = [main.file.path for main in mains if main.tier == ANSWERED]
            content = None if chosen in faults else _examine(chosen.file, judge)[1]
        problem, cause = verdict(chosen.file.name, chosen.fit, chosen.fault)
        others = [file for file in found if file is not chosen.file]
        spare = others + packed_along
        beside = [file for file in own if file is not chosen.file and file not in spare]
        wanted = len(judge.assignment.notebooks)
        kept, notebooks, notes = _attachments(chosen.file, beside, spare, several=wanted > 1)
    names = sorted(file.name for file in (*found, *packed_along))
    if judge.assignment.notebooks:  # the format tells them apart, and says which it took
        answered = []
    elif others:
        notes.insert(0, f"Chose {chosen.file.path} over {_listed(others)}.")
    notes += [fault.fault for fault in faults if fault is not chosen]
    return Work(
        chosen.file.name,
        chosen.file.lms_name,
        content,
        kept,
        problem,
        cause,
        tuple(notes),
        rivals=tuple(answered) if len(answered) > 1 else (),
        notebooks=notebooks,
        alone=not others,
        partial=tuple(names) if len(names) < wanted else (),
        blank=chosen.tier == BLANK and not (kept and wanted),
    )


def verdict(file_name: str, fit: Fit, fault: str = "") -> tuple[Status | None, str]:
    if fault:
        return Status.UNREADABLE, fault
    if fit.made_for:
        return Status.WRONG_ASSIGNMENT, f"{file_name} was made for the assignment {fit.made_for}."
    return None, ""


@contextmanager
def _unpacked(files: Sequence[File], judge: Judge) -> Iterator[tuple[list[File], list[Candidate]]]:
    """The files with the contents of each zip of work in its place, and the zips that were refused.

    A zip of data stays a file, for the notebook to open.
    """
    waiting, plain, faults, opened = list(files), [], [], 0
    with ExitStack() as stack:
        while waiting:
            zips = [file for file in waiting if file.is_zip and not file.is_clutter]
            plain += [file for file in waiting if not file.is_zip or file.is_clutter]
            waiting, outside = [], list(plain)
            for file in zips:
                if opened == MAX_ZIPS or _is_in_export(file, outside):
                    plain.append(file)
                    continue
                opened += 1
                try:
                    check_size(file.size, file.name)
                    members = stack.enter_context(sources.open_zip(file))
                    if _is_data(file, members, outside, judge):
                        plain.append(file)
                    else:
                        waiting += _contents(file, members)
                except Unreadable as error:
                    faults.append(Candidate(file, fault=str(error)))
        yield sorted(plain, key=lambda file: file.parts), faults


def _contents(file: File, members: Sequence[File]) -> list[File]:
    if bad := next((m for m in members if m.refusal and not m.is_clutter), None):
        raise Unreadable(file.name, f"was refused: {bad.path} in it {bad.refusal}")
    return [
        replace(m, parts=file.parts + m.parts, order=file.order, lms_name=file.lms_name)
        for m in members
    ]


def _is_in_export(file: File, others: Sequence[File]) -> bool:
    """Whether an export of ours packed this zip along with its notebook."""
    homes = {other.parts[:-1] for other in others if other.name == MAIN_NOTEBOOK}
    homes &= {other.parts[:-1] for other in others if is_notebook(other.name)}
    return any(file.parts[: len(home)] == home for home in homes)


def _is_data(file: File, members: Sequence[File], outside: Sequence[File], judge: Judge) -> bool:
    """Whether a zip is something for the work to open, rather than more of the work."""
    names = [member.name for member in members if not member.is_clutter]
    notebooks = {stem(name) for name in names if is_notebook(name)}
    programs = [f for f in outside if _is_program(f.name) and not f.is_clutter][:MAX_NOTEBOOKS]
    may_hold_notebook = notebooks or any(member.is_zip or member.refusal for member in members)
    may_be_script = any(map(_is_program, names)) and not any(is_notebook(f.name) for f in programs)
    if not (may_hold_notebook or may_be_script):
        return True
    # `!zip lab.zip lab.ipynb` names a zip too, which may then hold the newer work.
    if any(map(OTTERS_OWN.fullmatch, names)) or notebooks & {stem(f.name) for f in programs}:
        return False
    return any(_names_zip(program, file, judge) for program in programs)


def _is_program(name: str) -> bool:
    return is_notebook(name) or name.lower().endswith(".py")


def _names_zip(program: File, file: File, judge: Judge) -> bool:
    try:
        notebook = read_notebook(program.read(), program.name)
    except Unreadable:
        return False
    return (
        helper_notebooks.is_named_by(notebook, file)
        and Candidate(program, judge.fit(notebook)).tier == ANSWERED
    )


def _packed_along(files: Sequence[File], notebooks: Sequence[File]) -> list[File]:
    """The notebooks that an export holds besides the one that it was made from."""
    along = []
    for marker in [file for file in files if file.name == MAIN_NOTEBOOK][:MAX_ZIPS]:
        with suppress(Unreadable):
            home = marker.parts[:-1]
            main = (*home, text_name(marker.read().decode(errors="replace").strip()))
            inside = [file for file in notebooks if file.parts[: len(home)] == home]
            if any(file.parts == main for file in inside):
                along += [file for file in inside if file.parts != main]
    return along


def _looks_like_notebook(file: File) -> bool:
    if file.refusal or PurePosixPath(file.name).suffix.lower() not in ("", ".json", ".txt"):
        return False
    try:
        with file.reading() as stream:
            return b'"cell_type"' in stream.read(4096)
    except Unreadable:
        return False


def _examine(file: File, judge: Judge) -> tuple[Candidate, bytes | None]:
    content = None
    try:
        content = file.read()
        notebook = read_notebook(content, file.name)
        return Candidate(
            file, judge.fit(notebook), runs=helper_notebooks.stems_run_by(notebook)
        ), content
    except Unreadable as error:
        return Candidate(file, fault=str(error)), content


def _serves(helper: Candidate, main: Candidate, judge: Judge) -> bool:
    """Whether `main` runs `helper`, and is more than a scratch notebook that tries it out."""
    if (
        main is helper
        or main.tier == MISPLACED
        or not helper_notebooks.is_among(helper.file, main.runs)
    ):
        return False

    def likeness(candidate: Candidate) -> tuple[bool, ...]:
        named = stem(candidate.file.name).casefold() == judge.assignment.name.casefold()
        return named, candidate.fit.labelled, candidate.tier == ANSWERED

    return likeness(main) >= likeness(helper)


def _rank(candidate: Candidate, judge: Judge) -> tuple[object, ...]:
    file, fit = candidate.file, candidate.fit
    named = stem(file.name).casefold().startswith(judge.assignment.name.casefold())
    # Without the names that questions define, the amount of code is only a weak sign.
    match = (file.order, fit.answered) if judge.own else (fit.labelled, named, file.order)
    copy_number = [int(digits[:9]) for digits in re.findall(r"[0-9]+", file.path)]
    return candidate.tier, *match, fit.labelled, named, file.modified, copy_number, fit.answered


def _no_notebook(files: Sequence[File]) -> Work:
    cause = f"No notebook was handed in, only {_listed(files)}." if files else "No file was found."
    first = files[0] if files else File(("",))
    return Work(first.name, first.lms_name, problem=Status.UNREADABLE, cause=cause)


def _attachments(
    notebook: File, files: Sequence[File], notebooks: Sequence[File], *, several: bool
) -> tuple[dict[str, bytes], frozenset[str], list[str]]:
    """The files in the notebook's folder and below, which of them are notebooks, and notes.

    They are kept while they fit: the smallest first, and the other notebooks last. Where the
    assignment has several notebooks, those are kept from every folder.
    """
    home = notebook.parts[:-1]
    kept: dict[str, bytes] = {}
    unused, too_much, notes, room = [], [], [], MAX_FILE_BYTES
    data_paths: set[str] = set()
    spare = set(notebooks)
    for file in sorted([*files, *spare], key=lambda f: (f in spare, f.size, f.parts)):
        inside = file.parts[: len(home)] == home
        # A file uploaded on its own, next to the zip that holds the notebook, counts as beside it.
        parts = file.parts[len(home) :] if inside else file.parts
        safe = all(SAFE_NAME.fullmatch(part) and len(part.encode()) < 256 for part in parts)
        reached = inside or len(parts) == 1 or (several and file in spare)
        if not (parts and safe and reached) or NEVER_NEEDED.search(file.name):
            unused += [file] * (file not in spare and not _is_of_handout(parts))
        elif len(kept) >= MAX_FILES or file.size > room:
            too_much.append(file)
        else:
            try:
                kept["/".join(parts)] = content = file.read()
            except Unreadable as error:
                notes.append(str(error))
                continue
            room -= file.size
            if file.order:
                kept.setdefault(helper_notebooks.COPY_SUFFIX.sub("", "/".join(parts)), content)
            if file not in spare:
                data_paths.update(kept)
    folders = {str(parent) for path in kept for parent in PurePosixPath(path).parents}
    if too_much:
        limit = f"{MAX_FILES} files and {MAX_FILE_BYTES >> 20} MB"
        notes.append(f"Left out, as past the limit of {limit}: {_listed(too_much)}.")
    if unused:
        notes.append(f"Not used: {_listed(unused)}.")
    kept = {path: content for path, content in kept.items() if path not in folders}
    return kept, frozenset(kept.keys() - data_paths), notes


def _is_of_handout(parts: tuple[str, ...]) -> bool:
    """Whether it is part of the self-check, which comes along when a whole folder is zipped."""
    return parts == (FILE_NAME,) or parts[:2] == ("autograder", "selfcheck")


def _listed(files: Sequence[File]) -> str:
    more = f" and {len(files) - 5:,} more" if len(files) > 5 else ""
    return ", ".join(file.path for file in files[:5]) + more
