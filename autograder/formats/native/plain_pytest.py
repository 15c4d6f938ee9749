"""Points one check at the solution or at a notebook, for a plain run of `pytest`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, chdir, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import pytest

from autograder.checks.fixtures import PUBLIC_SEED, Subject, aimed, notebook_seed
from autograder.checks.nb_fixture import Conversation
from autograder.checks.suite import Suite, with_suite
from autograder.formats.config import check_keys
from autograder.formats.libraries import to_preload, usual_for
from autograder.formats.loading import load_assignment, pytest_part
from autograder.formats.native.choices_in_pytest import files_of_checks
from autograder.formats.native.course import HIDDEN, PUBLIC, NativeAssignment, shipped_secrets
from autograder.formats.native.native_grader import NativeGrader, run_solution
from autograder.grading.reference import Reference
from autograder.grading.seeds import scoring_seed
from autograder.model.errors import Problem
from autograder.model.files import write_whole
from autograder.model.records import Notebook
from autograder.notebooks.plot_cells import segments_with_plots, with_plot_name
from autograder.notebooks.reader import read_notebook
from autograder.probe.link import Link
from autograder.sandbox.host import protection
from autograder.sandbox.host.check_link import CheckLink
from autograder.sandbox.host.session import Session
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.messages import Setup


class CheckTarget:
    def __init__(self, cleanup: ExitStack, notebook: Path | None, *, no_sandbox: bool) -> None:
        self._cleanup = cleanup
        self._notebook = read_notebook(notebook.read_bytes(), str(notebook)) if notebook else None
        self._no_sandbox = no_sandbox
        self._folders: dict[tuple[Path, str], Path] = {}
        self._assignment = cache(self._load)
        self._places = cache(self._find_places)
        self._parent = cache(self._start_parent)

    @contextmanager
    def aimed(self, item: pytest.Item, question: str) -> Iterator[None]:
        root, name = item.path.parents[2], item.path.parent.name
        try:
            loaded, reference = self._assignment(root, name)
            check_keys([question], [each.id for each in loaded.assignment.questions])
        except Problem as problem:
            raise pytest.fail.Exception(str(problem), pytrace=False) from None
        seed = notebook_seed(item)
        opened = (
            self._link(root, name, self._notebook, question, seed)
            if self._notebook
            else reference.link(question, seed)
        )
        hidden = item.path.parents[1].name == HIDDEN
        drawn = scoring_seed(loaded.seed) if hidden else PUBLIC_SEED
        with opened as link, self._beside_data(root, name):
            solution = partial(reference.solution, question) if hidden else None
            with aimed(item, Subject(Conversation(link), drawn, solution)):
                yield

    def _load(self, root: Path, name: str) -> tuple[NativeAssignment, Reference]:
        whole = load_assignment(root, name)
        if not (loaded := pytest_part(whole)):
            raise Problem(f"No question of {name} has `defines`, so none has pytest checks.")
        if loaded is not whole:  # an Otter Assign master keeps its data beside itself
            self._folders[root, name] = self._unpacked(loaded.data)
        with self._beside_data(root, name):
            return loaded, run_solution(loaded)

    def _start_parent(self, root: Path, name: str) -> WarmParent:
        parent = WarmParent(Path(mkdtemp(prefix="autograder-")))
        self._cleanup.callback(parent.close)
        loaded = self._assignment(root, name)[0]
        secrets = (str(root), *shipped_secrets())
        parent.set_up(Setup(loaded.limits, protection.choose(no_sandbox=self._no_sandbox), secrets))
        parent.preload(to_preload(usual_for(loaded)))
        return parent

    @contextmanager
    def _link(
        self, root: Path, name: str, notebook: Notebook, question: str, seed: int
    ) -> Iterator[Link]:
        with self._session(root, name) as session:
            master = self._assignment(root, name)[0].master
            pieces = segments_with_plots(notebook, master.questions, master.given_steps)
            for segment in pieces[: self._places(root, name, notebook)[question]]:
                session.run_cell(segment)
            with CheckLink(session).for_check(seed) as link:
                yield link

    def _session(self, root: Path, name: str) -> closing[Session]:
        data = self._assignment(root, name)[0].data
        return closing(Session(self._parent(root, name), data))

    def _find_places(self, root: Path, name: str, notebook: Notebook) -> dict[str, int]:
        """Where a question counts depends on all of its checks, so the notebook is scored first."""
        loaded = self._assignment(root, name)[0]
        questions = [
            with_plot_name(question)
            for question in loaded.assignment.questions
            if not question.manual
        ]

        def score(suite: Suite) -> dict[str, int]:
            grader = NativeGrader(loaded, suite, self._assignment(root, name)[1])
            with self._session(root, name) as session:
                attempts, _ = grader.score(notebook, questions, session, loaded.seed)
            return {question: attempt.place for question, attempt in attempts.items()}

        with self._beside_data(root, name), files_of_checks(root, loaded) as files:
            return with_suite(root, files, score)

    def _beside_data(self, root: Path, name: str) -> AbstractContextManager[None]:
        folder = self._folders.get((root, name), root / PUBLIC / name)
        return chdir(folder if folder.exists() else root)

    def _unpacked(self, data: dict[str, bytes]) -> Path:
        folder = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="autograder-")))
        for path, content in data.items():
            write_whole(folder / path, content)
        return folder
