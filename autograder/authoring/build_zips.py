"""Builds what an assignment is given out with: the handout, and the bundle for otter."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from autograder.authoring.verification import verify
from autograder.formats.loading import assignment_names, load_assignment
from autograder.formats.native.course import PUBLIC, read_course_config
from autograder.model.errors import WrongCall
from autograder.model.files import write_whole
from autograder.otter_bridge.bundle import make_bundle


class Built(NamedTuple):
    handout: Path  # for students
    bundle: Path  # holds the solutions


def build(
    root: Path,
    names: Sequence[str],
    out: Path,
    verify: Callable[[Path, Sequence[str]], object] = verify,
) -> list[Built]:
    """Builds the assignments named, or else all. Nothing is written if `verify` raises."""
    if out.resolve().is_relative_to((root / PUBLIC).resolve()):
        raise WrongCall(f"{out} is for students, and autograder.zip holds the solutions.")
    verify(root, names)
    return [_build(root, name, out / name) for name in names or assignment_names(root)]


def _build(root: Path, name: str, folder: Path) -> Built:
    load_assignment(root, name).refresh(root)
    loaded = load_assignment(root, name)
    handout, bundle = loaded.hand_out(root), make_bundle(loaded, read_course_config(root, name))
    built = Built(folder / "handout.zip", folder / "autograder.zip")
    write_whole(built.handout, handout)
    write_whole(built.bundle, bundle, private=True)
    return built
