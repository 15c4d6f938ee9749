"""Picking each LMS's attempts out of one folder."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile

from autograder.intake.lookalikes import not_from_canvas
from autograder.lms import download_names, side_files
from autograder.lms.attempts import Attempt, File, Folder, Found
from autograder.lms.download_names import Named
from autograder.lms.personal_names import Vocabulary, is_notebook, stem
from autograder.model.errors import Problem
from autograder.model.students import Stray, Student
from autograder.model.times import read_time
from autograder.notebooks.reader import Unreadable

GRADESCOPE_METADATA = "submission_metadata.yml"
SUBMITTED = "submitted"
NBGRADER_STEPS = {"source", "release", "autograded", "feedback"}
TIMESTAMP = "timestamp.txt"
MAX_RECEIPT_BYTES = 2**20
ID_KINDS = {"blackboard": "username", "nbgrader": "username"}

Children = dict[str, list[File]]


def is_inside(folder: Folder) -> bool:
    """Whether a download lies anywhere in it. A student's `hw_1_2_final` is not Canvas's."""
    tops = {file.parts[0] for file in folder.files}
    if SUBMITTED in (folder.name, *tops) and any(len(f.parts) > 2 for f in folder.files):
        return True
    canvas = set()
    for part in {part for file in folder.files if not file.is_clutter for part in file.parts}:
        named = download_names.parse(part)
        if part == GRADESCOPE_METADATA or (named and named.lms != "canvas"):
            return True
        if named and (is_notebook(part) or stem(part) != part):
            canvas.add(named.id)
            may_be_date = 20_000_000 < named.order < 21_000_000
            if len(named.id) > 2 and named.order > 999 and not may_be_date:
                return True
    return len(canvas) > 2


def take(
    folder: Folder, children: Children, words: Vocabulary, lookalikes: set[str] | None = None
) -> Iterator[Found]:
    """Yield the attempts that an LMS named, and remove their files from `children`.

    `lookalikes` are names that are not Canvas's, where more than this folder shows that.
    """
    if GRADESCOPE_METADATA in children:
        yield from _gradescope(folder, children)
    if SUBMITTED in children:
        for step in sorted(NBGRADER_STEPS & children.keys()):
            del children[step]
            yield Stray(folder.show(step), "is nbgrader's own, and only submitted/ is read")
    if lookalikes is None:
        lookalikes = not_from_canvas(children, words)
    yield from _named(folder, children, lookalikes)
    stamped = any(f.parts[2:] == (TIMESTAMP,) for files in children.values() for f in files)
    if stamped or folder.name == SUBMITTED:
        yield from _nbgrader(folder, children, words)


def _named(folder: Folder, children: Children, lookalikes: set[str]) -> Iterator[Attempt]:
    attempts: dict[tuple[str, str, str], dict[str, Named]] = defaultdict(dict)
    for name in children:
        if name not in lookalikes and (named := download_names.parse(name)):
            attempts[named.lms, named.id, named.attempt][name] = named
    title = _shared_title([head for lms, head, _ in attempts if lms == "blackboard"])
    for group in attempts.values():
        yield _attempt(
            folder, {name: (named, children.pop(name)) for name, named in group.items()}, title
        )


def _shared_title(heads: list[str]) -> str:
    """What all of Blackboard's names begin with. It is needed only where a side file is lost."""
    pieces = zip(*(head.split("_")[:-1] for head in heads), strict=False)
    return "".join(f"{same[0]}_" for same in takewhile(lambda p: len(set(p)) == 1, pieces))


def _attempt(folder: Folder, group: dict[str, tuple[Named, list[File]]], title: str) -> Attempt:
    first = next(iter(group.values()))[0]
    owner_id, owner_name = first.id.removeprefix(title), first.name
    originals: dict[str, str] = {}
    files = []
    for name, (named, members) in sorted(group.items(), key=lambda item: bool(item[1][0].rest)):
        if named.lms == "blackboard" and not named.rest:
            with suppress(Unreadable):
                content = members[0].read() if members[0].size < MAX_RECEIPT_BYTES else b""
                owner_name, username, originals = side_files.blackboard_receipt(content)
                if username and first.id.endswith(f"_{username}"):
                    owner_id = username
            continue
        own_name = originals.get(name, named.rest).replace("/", "_")
        for file in members:
            parts = (own_name, *file.parts[1:]) if own_name else file.parts[1:] or file.parts
            files.append(replace(file, parts=parts, order=named.order, lms_name=name))
    order = max((file.order for file in files), default=0) or _order(first.time)
    if first.lms == "moodle" and all(file.zipped for file in files):
        order = int(max(file.modified for file in files))
    kind = ID_KINDS.get(first.lms, first.lms)
    place = f"{folder.place}/{first.lms} {first.id} {first.attempt} {order}"
    return Attempt(
        Folder(place, folder.show(min(group)), files, folder.zips),
        [Student(owner_id, owner_name, {kind: owner_id})],
        first.lms,
        first.time,
        first.late,
        order,
    )


def _gradescope(folder: Folder, children: Children) -> Iterator[Attempt]:
    file = children.pop(GRADESCOPE_METADATA)[0]
    try:
        described = side_files.gradescope_metadata(file.read())
    except (ValueError, Unreadable) as error:
        raise Problem(
            f"{folder.show(file.path)} cannot be read, so nobody can be named: {error} "
            "Export the submissions again."
        ) from error
    for name, (submitters, time) in described.items():
        files = children.pop(name, [])
        inside = folder.child(name, files, levels=int(any(len(f.parts) > 1 for f in files)))
        yield Attempt(inside, submitters or [Student(name)], "gradescope", time, order=_order(time))


def _nbgrader(folder: Folder, children: Children, words: Vocabulary) -> Iterator[Found]:
    """Each student's folder holds one for each assignment, which may have another name there."""
    trees = {
        student: {file.parts[1] for file in files if len(file.parts) > 2 and not file.is_clutter}
        for student, files in children.items()
        if not any(len(file.parts) <= 2 and is_notebook(file.name) for file in files)
    }
    named_here = any(words.is_assignment(name) for tree in trees.values() for name in tree)
    for student, tree in trees.items():
        if not tree:
            continue
        home = folder.child(student, children.pop(student))
        for file in home.files:
            if len(file.parts) == 1 and not file.is_clutter:
                yield home.stray(file, "is in no assignment's folder")
        for name in sorted(tree):
            if named_here and not words.is_assignment(name):
                yield Stray(home.show(name), "is for another assignment")
                continue
            inside = home.child(name, [file for file in home.files if file.parts[0] == name])
            time = None
            for file in inside.files:
                if file.parts == (TIMESTAMP,):
                    try:
                        time = read_time(file.read()[:100].decode("utf-8-sig"))
                    except (ValueError, Unreadable) as error:
                        yield inside.stray(file, f"gives no time: {error}")
            inside = replace(inside, files=[f for f in inside.files if f.parts != (TIMESTAMP,)])
            owner = Student(student, ids={"username": student})
            yield Attempt(inside, [owner], "nbgrader", time, order=_order(time))


def _order(time: datetime | None) -> int:
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp()) if time else 0
