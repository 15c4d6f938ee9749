"""Picks the format of the assignment that a command names. Only this module lists the formats."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Raw, msgpack

from autograder.formats.config import FILE_NAME, check_keys, read_config
from autograder.formats.native import course as native
from autograder.formats.nbgrader.folder import NbgraderAssignment, has_sources, load_sources
from autograder.formats.otter import find_master
from autograder.formats.otter.autograder_zip import OtterAssignment, load_zip, our_package
from autograder.formats.otter.master_assignment import MasterAssignment, load_master
from autograder.formats.protocol import LoadedAssignment
from autograder.model.errors import Problem, WrongCall
from autograder.model.records import Assignment


class FolderFormat(NamedTuple):
    """A way to write solutions/NAME/. Each function is given the course folder and NAME."""

    claims: Callable[[Path, str], bool]  # quick, and never raises for a damaged notebook
    load: Callable[[Path, str], LoadedAssignment]
    outline: Callable[[Path, str], Assignment] | None = None  # where quicker than `load`


OTTER_MASTER = FolderFormat(find_master.claims, load_master)
# The first to claim a folder reads it. Ours takes any NAME.ipynb, so it comes last.
FOLDER_FORMATS = (
    FolderFormat(has_sources, load_sources),
    OTTER_MASTER,
    FolderFormat(native.has_master, native.load_native, native.outline),
)
AnyFormat = native.NativeAssignment | NbgraderAssignment | OtterAssignment | MasterAssignment


def load_assignment(course: Path, name: str) -> LoadedAssignment:
    """`name` is an assignment of the course, or the path of an autograder.zip."""
    if _is_zip(name):
        if packed := our_package(course / name):
            return unpack(packed)
        return load_zip(course / name, read_config(course / FILE_NAME).ours, course)
    if name in _folders(course) and (found := _format_of(course, name)):
        return found.load(course, name)
    if not (names := assignment_names(course)):
        raise WrongCall(
            f"{course.resolve()} is not a course folder: it has no {native.HIDDEN}/NAME/NAME.ipynb."
            " Go to one, or make one with `autograder init DIR`."
        )
    try:
        check_keys([name], names)
    except Problem as problem:
        raise WrongCall(f"The assignment {problem}") from problem
    raise WrongCall(f"The assignment '{name}' changed while it was read. Try again.")


def is_otter_master(course: Path, name: str) -> bool:
    """It is quick, so that a worker can import otter while the master is read."""
    return name in _folders(course) and _format_of(course, name) is OTTER_MASTER


def assignment_names(course: Path) -> list[str]:
    return [name for name in _folders(course) if _format_of(course, name)]


def others(course: Path, loaded: LoadedAssignment) -> list[Assignment]:
    """The course's other assignments, whose notebooks may be handed in by mistake.

    A half-written one is left out.
    """
    found = []
    for name in _folders(course) if loaded.is_of_a_course else ():
        if name != loaded.assignment.name and (its := _format_of(course, name)):
            with suppress(Problem):
                read = its.outline(course, name) if its.outline else None
                found.append(read or its.load(course, name).assignment)
    return found


def pytest_part(loaded: LoadedAssignment) -> native.NativeAssignment | None:
    """The questions that have pytest checks, as an assignment in our own format."""
    if isinstance(loaded, MasterAssignment):
        return loaded.pytest_part
    return loaded if isinstance(loaded, native.NativeAssignment) else None


def private_path(course: Path, name: str) -> Path:
    """Where the assignment's hidden checks and solutions lie. No notebook may read it."""
    return course / name if _is_zip(name) else course


def unpack(packed: bytes | Raw) -> LoadedAssignment:
    """A loaded assignment of any format, from its MessagePack."""
    loaded: LoadedAssignment = msgpack.decode(packed, type=AnyFormat)
    return loaded


def _folders(course: Path) -> list[str]:
    return sorted(folder.name for folder in (course / native.HIDDEN).glob("*/"))


def _format_of(course: Path, name: str) -> FolderFormat | None:
    return next((each for each in FOLDER_FORMATS if each.claims(course, name)), None)


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")
