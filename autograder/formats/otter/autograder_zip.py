"""An existing otter assignment: the autograder.zip that Otter Assign or Otter Generate wrote."""

import json
import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import msgspec

from autograder.formats.config import FILE_NAME, Settings
from autograder.formats.otter.manual_questions import manual_questions, without_solutions
from autograder.formats.otter.read_tests import (
    OtterTest,
    asked_by,
    files_to_load,
    load_tests,
    natural_order,
    with_answers,
)
from autograder.formats.protocol import Grade, LoadedAssignment, file_digests
from autograder.model.errors import Problem, WrongCall
from autograder.model.limits import MB
from autograder.model.records import Assignment, Cell, Question

if TYPE_CHECKING:
    from autograder.formats.otter.read_master import OtterMaster

OUR_PACKAGE = "autograder-package.msgpack"
MAX_UNPACKED_MB = 1024
DEFAULTS = Settings()
# These set up Gradescope's PDF upload, and the token is a secret.
NOT_KEPT = ("plugins", "token", "course_id", "assignment_id")
TIMESTAMP = re.compile(r"(?<=-autograder)_\d{4}_\d\d_\d\dT\d\d_\d\d_\d\d_\d{6}( ?\(\d+\))?$")


class OtterAssignment(LoadedAssignment, frozen=True, tag=True):
    tests: dict[str, OtterTest]  # by the name that `grader.check` is given
    support: dict[str, bytes]  # the zip's files/
    plugins: tuple[Any, ...]
    requirements: str  # the text of the zip's environment files
    written: tuple[Question, ...] = ()  # manual questions, from the instructor's notebook
    starter: tuple[Cell, ...] = ()

    accepts_scripts = needs_notebook_file = stops_at_errors = True
    is_of_a_course = False
    kernel_module = "autograder.formats.otter.in_kernel"

    @property
    def data(self) -> dict[str, bytes]:
        return self.support

    @property
    def unpriced_questions(self) -> tuple[Question, ...]:
        priced = {question.id for question in self.assignment.questions}
        return tuple(question for question in self.written if question.id not in priced)

    @property
    def given_cells(self) -> tuple[Cell, ...]:
        return self.starter

    @property
    def sources(self) -> list[str]:
        support = (text for path, text in self.data.items() if path.endswith(".py"))
        return [
            *(test.source for test in self.tests.values()),
            *(text.decode(errors="replace") for text in support),
        ]

    def with_grader(self, folder: Path, use: Callable[[Grade], None]) -> None:
        from autograder.formats.otter.otter_grader import grade

        with support_files(self.support if self.plugins else {}, folder):
            if not self.plugins:
                return use(lambda job, session: grade(self, job.notebook, session))
            from autograder.formats.otter.plugin_hooks import load_plugins, with_plugins

            load_plugins(self, {})
            return use(partial(with_plugins, self))

    def hand_out(self, course: Path) -> bytes:
        raise WrongCall("An autograder.zip holds no handout. Otter Assign writes that beside it.")

    def checked_by(self) -> tuple[object, ...]:
        tests = {name: test.source for name, test in self.tests.items()}
        return tests, self.plugins, file_digests(self.support)

    def names_checked(self, questions: Sequence[str]) -> set[str]:
        tests = (t for name, t in self.tests.items() if {name, t.name}.intersection(questions))
        return {word for test in tests for word in re.findall(r"\w+", test.source)}

    def without_borrowed_points(self) -> Self:
        """A zip has points for its manual questions only from a master that was found near it."""
        if self.is_of_a_course:
            return self
        own = tuple(question for question in self.assignment.questions if not question.manual)
        assignment = msgspec.structs.replace(self.assignment, questions=own)
        return msgspec.structs.replace(self, assignment=assignment)

    def refuse_namesake(self, stored: Assignment) -> None:
        """Otter calls every zip autograder.zip, and two assignments must not become one class."""
        given = self.assignment
        if not given.otter_config.get("assignment_name") and not _are_alike(stored, given):
            raise WrongCall(
                f"The gradebook holds an assignment '{given.name}' with other tests. If this is "
                "another one, rename the zip. If it is the same, grade once with no submissions."
            )

    def earlier_names(self, stored: Iterable[str]) -> list[str]:
        """Format 1 named a class after its zip, timestamp and all."""
        return [name for name in stored if without_timestamp(name) == self.assignment.name]

    def keeps_every_test(self, before: Assignment) -> bool:
        """Format 1 counted one of the tests that share a name, so the same zip may have more."""
        old, new = (
            {(q.solution, q.points) for q in a.questions} for a in (before, self.assignment)
        )
        return old <= new and before.otter_config == self.assignment.otter_config


def our_package(path: Path) -> bytes | None:
    """The packed assignment, if `build` wrote this zip."""
    members = _members(path)
    return next((members[n] for n in members if PurePosixPath(n).name == OUR_PACKAGE), None)


def load_zip(path: Path, ours: Settings = DEFAULTS, course: Path | None = None) -> OtterAssignment:
    """`ours` holds the limits and the late policy, which otter has no keys for."""
    members = _members(path)
    try:
        config = msgspec.convert(json.loads(members.get(FILE_NAME, b"{}")), dict[str, Any])
    except ValueError as error:
        raise Problem(f"{path}: {FILE_NAME}: {error}") from error
    _refuse_what_we_cannot_honour(path, config, members)
    data = _under("files", members)
    room = ours.limits.disk_mb + sum(map(len, data.values())) // MB
    from autograder.formats.otter.zips_master import manual_questions_of, master_of_zip

    sources = _sources(path, members)
    stem = without_timestamp(path.stem).removesuffix("-autograder")
    master = master_of_zip(path, stem, sources, course or path.parent)
    if not sources and not master:
        raise Problem(
            f"{path} holds no tests. If they are in notebook metadata, put your own copy of "
            "the notebook, and no other, beside the zip: a student's copy cannot be trusted."
        )
    with support_files(files_to_load(sources, data)):
        tests = with_answers(load_tests(path, sources), master.tested if master else {})
    written, priced = (
        manual_questions_of(master) if master else (_written(path, members, tests), [])
    )
    questions = sorted(questions_of(tests, master), key=lambda each: natural_order(each.id))
    title = str(config.get("assignment_name") or without_timestamp(path.stem))
    return OtterAssignment(
        Assignment(
            re.sub(r"[/\\\0]|^\.", "_", title),
            title,
            (*questions, *priced),
            {key: value for key, value in config.items() if key not in NOT_KEPT},
            ours.late,
            schedule=ours.schedule,
        ),
        msgspec.structs.replace(ours.limits, disk_mb=room),
        tests,
        data,
        tuple(config.get("plugins") or ()),
        b"\n".join(members.get(n, b"") for n in ("environment.yml", "requirements.txt")).decode(),
        written,
        tuple(Cell(c.cell_type, c.source) for c in master.made.student.cells) if master else (),
    )


def questions_of(tests: dict[str, OtterTest], master: "OtterMaster | None") -> list[Question]:
    """A question for each test, with its text if the master is known."""
    known = master.tested if master else {}
    return [
        msgspec.structs.replace(
            known.get(stem, Question("", test.name, 0)),
            id=test.name,
            points=sum(case.points for case in test.cases),
            defines=(),  # a notebook is told from others by these, which is for pytest checks
            solution=test.source,
        )
        for stem, test in tests.items()
    ]


def without_timestamp(name: str) -> str:
    """Otter Assign ends a zip's name with the time, which is new whenever it runs."""
    return TIMESTAMP.sub("", name)


def _are_alike(*assignments: Assignment) -> bool:
    """A mended test leaves some case and most names alone. One shared warm-up test does not."""
    old, new = ({q.solution for q in each.questions if not q.manual} for each in assignments)
    before, after = asked_by(old), asked_by(new)
    fewest = min(len(before.names), len(after.names))
    same_names = not fewest or 2 * len(before.names & after.names) > fewest
    return same_names and bool(old & new or before.cases & after.cases)


@contextmanager
def support_files(data: dict[str, bytes], within: Path | None = None) -> Iterator[None]:
    """Tests and plugins may read or import these, as they are in otter's working folder."""
    with TemporaryDirectory(prefix="autograder-", dir=within) as folder, chdir(folder):
        for name, content in data.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        sys.path.append(folder)
        try:
            yield
        finally:
            sys.path.remove(folder)


def _members(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            files = [member for member in archive.infolist() if not member.is_dir()]
            if sum(member.file_size for member in files) > MAX_UNPACKED_MB * MB:
                raise Problem(f"{path} unpacks to more than {MAX_UNPACKED_MB} MB.")
            members = {member.filename: archive.read(member) for member in files}
    except zipfile.BadZipFile as error:
        raise WrongCall(f"{path} is not a zip that can be read: {error}.") from error
    if any(name.startswith("/") or ".." in PurePosixPath(name).parts for name in members):
        raise Problem(f"{path} holds a path that leaves its folder.")
    # Zipping the unpacked folder again puts everything one level down.
    marks = [PurePosixPath(n) for n in members if n.endswith((FILE_NAME, "run_autograder"))]
    if not marks:
        raise WrongCall(
            f"{path} is not an otter autograder.zip: it has no {FILE_NAME}. "
            "The assignment comes first, then the submissions."
        )
    top = min(marks, key=lambda mark: len(mark.parts)).parent
    return _under(str(top), members) if top.parts else members


def _under(folder: str, members: dict[str, bytes]) -> dict[str, bytes]:
    prefix = f"{folder}/"
    return {n.removeprefix(prefix): text for n, text in members.items() if n.startswith(prefix)}


def _refuse_what_we_cannot_honour(
    path: Path, config: dict[str, Any], members: dict[str, bytes]
) -> None:
    in_r = any(name.lower().endswith(".r") for name in _under("tests", members))
    if in_r or str(config.get("lang", "python")).lower() != "python":
        raise Problem(f"{path} is an R assignment. Only Python is graded here: use otter for it.")
    if config.get("grade_from_log"):
        raise Problem(
            f"{path} sets grade_from_log, which would trust the students' own pickled logs. "
            "Set it to false to grade their code instead."
        )


def _sources(path: Path, members: dict[str, bytes]) -> dict[str, str]:
    files = sorted((PurePosixPath(name), text) for name, text in _under("tests", members).items())
    sources = {
        name.stem: _decoded(path, name, text)
        for name, text in files
        if len(name.parts) == 1 and name.suffix == ".py" and not name.stem.startswith("__")
    }
    for name, content in members.items():
        if name.endswith(".ipynb"):
            sources = tests_in_metadata(content) | sources
    if not sources:
        # Otter Assign writes the instructor's notebook beside the zip.
        beside = [tests_in_metadata(each.read_bytes()) for each in path.parent.glob("*.ipynb")]
        if len(found := list(filter(None, beside))) == 1:
            sources = found[0]
    return sources


def _written(
    path: Path, members: dict[str, bytes], tests: dict[str, OtterTest]
) -> tuple[Question, ...]:
    """From the one notebook that is the instructor's, and is this zip's."""
    cases = asked_by(test.source for test in tests.values()).cases
    master = without_timestamp(path.stem).removesuffix("-autograder")

    def has_these_tests(content: bytes) -> bool:
        return bool(cases) and asked_by(tests_in_metadata(content).values()).cases == cases

    # A student's notebook may lie beside the zip, and a lecture's in it, among the support files.
    beside = [
        content
        for each in path.parent.glob("*.ipynb")
        if each.is_file()
        and without_solutions(content := each.read_bytes())
        and (each.stem == master or has_these_tests(content))
    ]
    inside = [
        content
        for name, content in members.items()
        if name.endswith(".ipynb")
        and (PurePosixPath(name).stem == master or has_these_tests(content))
    ]
    for notebooks in (beside, inside):
        if len(found := set(map(manual_questions, notebooks)) - {()}) == 1:
            return found.pop()
    return ()


def _decoded(path: Path, name: PurePosixPath, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Problem(
            f"{path}: tests/{name} is not UTF-8. Save it as that, and make the zip again."
        ) from error


def tests_in_metadata(notebook: bytes) -> dict[str, str]:
    """Each test, as the text of the test file that it stands for."""
    try:
        otter = json.loads(notebook)["metadata"]["otter"]
        return {
            name: f"OK_FORMAT = True\ntest = {test!r}"
            if isinstance(test, dict)
            else f"{test}\nOK_FORMAT = False"
            for name, test in otter["tests"].items()
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
