"""The part of an Otter Assign master that students are given, as an assignment of its own."""

from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from autograder.formats.native.course import PUBLIC
from autograder.formats.otter.autograder_zip import support_files, tests_in_metadata
from autograder.formats.otter.load_master import as_file, master_of
from autograder.formats.otter.master_assignment import MasterAssignment
from autograder.formats.otter.master_settings import listed_files
from autograder.formats.otter.read_tests import load_tests, with_answers


def public_part(root: Path, loaded: MasterAssignment) -> MasterAssignment | None:
    """A test's whole text enters the kernel, so these are the students' own test files."""
    name = loaded.assignment.name
    master = master_of(root, name)
    private = listed_files(master.path.parent, master.settings, "autograder_files")
    data = {path: content for path, content in loaded.data.items() if path not in private}
    sources = tests_in_metadata(as_file(master.made.student)) | {
        PurePosixPath(path).stem: text.decode() for path, text in master.made.public_files.items()
    }
    with support_files(data):
        given = with_answers(load_tests(master.path, sources), master.tested)
    tests = {stem: test for stem, test in given.items() if test.cases}
    if part := loaded.pytest_part and loaded.pytest_part.public_part(root):
        withheld = {f"{PUBLIC}/{name}/{path}" for path in private}
        part = replace(part, files={p: text for p, text in part.files.items() if p not in withheld})
    if not (tests or part):
        return None
    assignment, seed = loaded.assignment, master.settings.seed
    if seed and seed.variable:  # a notebook can print it, so the grader's value stays out
        config = assignment.otter_config | {"seed": seed.student_value}
        assignment = replace(assignment, otter_config=config)
    loaded = replace(loaded, assignment=assignment)
    return replace(loaded, tests=tests, support=data, plugins=(), written=(), pytest_part=part)
