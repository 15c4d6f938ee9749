"""Picks the format of the assignment that a command names. Only this module lists the formats."""

from pathlib import Path

from msgspec import msgpack

from autograder.formats.config import FILE_NAME, read_config
from autograder.formats.native.course import NativeAssignment, load_native
from autograder.formats.otter.autograder_zip import OtterAssignment, load_zip
from autograder.formats.protocol import LoadedAssignment


def load_assignment(course: Path, name: str) -> LoadedAssignment:
    """`name` is an assignment of the course, or the path of an autograder.zip."""
    if _is_zip(name):
        return load_zip(course / name, read_config(course / FILE_NAME).ours)
    return load_native(course, name)


def private_path(course: Path, name: str) -> Path:
    """Where the assignment's hidden checks and solutions lie. No notebook may read it."""
    return course / name if _is_zip(name) else course


def unpack(packed: bytes) -> LoadedAssignment:
    """A loaded assignment of any format, from its MessagePack."""
    loaded: LoadedAssignment = msgpack.decode(packed, type=NativeAssignment | OtterAssignment)
    return loaded


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")
