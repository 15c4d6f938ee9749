"""Grades an existing otter assignment: its tests run in the sandbox, and are added up out here."""

import re
from collections.abc import Iterable
from itertools import groupby

from autograder.formats.otter.autograder_zip import OtterAssignment
from autograder.formats.otter.explain import result_of_test, with_prompt
from autograder.formats.otter.manual_questions import manual_answers
from autograder.formats.otter.read_tests import asked_by
from autograder.grading.feedback import locate_in_cells
from autograder.model.records import Doubt, Notebook, QuestionResult, Run, Status, Why
from autograder.notebooks.code import Segment, libraries_imported, names_imported, segments
from autograder.notebooks.written import with_pictures
from autograder.sandbox.host.session import Ran, Session
from autograder.sandbox.messages import RunOtterCase

# Where a package is not installed under the name that it is imported by.
PACKAGE_OF = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "PIL": "pillow",
    "cv2": "opencv",
    "bs4": "beautifulsoup4",
    "yaml": "pyyaml",
    "Bio": "biopython",
}
NO_ANSWERS = (
    "This notebook defines none of the names that the tests use. It may be the wrong file, such "
    "as another assignment's."
)


def grade(loaded: OtterAssignment, notebook: Notebook, session: Session) -> Run:
    executed, checked, places = _run(loaded, notebook, session)
    show_hidden = bool(loaded.assignment.otter_config.get("show_hidden"))
    results = tuple(
        result_of_test(test, checked[name], executed[: places[name]], show_hidden=show_hidden)
        for name, test in loaded.tests.items()
    )
    untold = {question.id for question in loaded.assignment.questions if not question.prompt}
    results = tuple(with_prompt(each, notebook) if each.id in untold else each for each in results)
    failures = [check.failure for result in results for check in result.checks if check.failure]
    missing = {
        *locate_in_cells.missing_modules(executed),
        *(each.missing for each in failures if each.exception == "ModuleNotFoundError"),
    }
    # A module that the notebook speaks of as a file is the student's to hand in.
    missing -= {m for m in missing if any(f"{m}.py" in cell.source for cell in notebook.cells)}
    if failures and (needed := sorted(m for m in missing if _is_required(m, loaded))):
        wanted = ", ".join(needed)
        return Run(Status.HELD, staff=f"The assignment needs {wanted}. Install it on the grader.")
    cells = with_pictures(notebook, locate_in_cells.cell_results(notebook, executed), session.files)
    written = manual_answers(loaded.written, notebook, cells, session.files)
    notes = locate_in_cells.missing_module_notes(executed)
    doubts: tuple[Doubt, ...] = ()
    if _answers_nothing(loaded, [segment for segment, _ in executed], results):
        notes, doubts = (*notes, NO_ANSWERS), (Doubt(Why.NO_ANSWERS, NO_ANSWERS),)
    return Run(Status.GRADED, (*results, *written), cells, notes, doubts=doubts)


def _run(
    loaded: OtterAssignment, notebook: Notebook, session: Session
) -> tuple[list[tuple[Segment, Ran]], dict[str, list[Ran]], dict[str, int]]:
    """The code that ran, each test's cases when it was last checked, and how much had run then."""
    executed: list[tuple[Segment, Ran]] = []
    checked: dict[str, list[Ran]] = {}
    places: dict[str, int] = {}

    def cases(name: str) -> list[RunOtterCase]:
        if not (test := loaded.tests.get(name)):
            return []
        return [RunOtterCase(name, test.source, case) for case in range(len(test.cases))]

    def check(names: Iterable[str]) -> None:
        for name in names:
            checked[name] = list(map(session.run_otter_case, cases(name)))
            places[name] = len(executed)

    for number, pieces in groupby(segments(notebook), lambda segment: segment.cell):
        for segment in pieces:
            ran = session.run_cell(segment, _seeding(loaded, segment), cases=cases)
            executed.append((segment, ran))
            whole = {name: done for name, done in ran.checks if len(done) == len(cases(name))}
            checked |= whole
            places |= dict.fromkeys(whole, len(executed))
            if ran.error:  # as in otter, a check below it is left for the end
                break
        check(notebook.cells[number - 1].tests)
    check([name for name in loaded.tests if name not in checked])
    return executed, checked, places


def _answers_nothing(
    loaded: OtterAssignment, ran: list[Segment], results: Iterable[QuestionResult]
) -> bool:
    """Whether there is code, which scores nothing and defines no name that a test uses."""
    checks = [check for result in results for check in result.checks]
    if all(not c.failure for c in checks) or any(c.points and not c.failure for c in checks):
        return False
    # Last week's homework imports numpy too.
    libraries = names_imported(segment.source for segment in ran)
    wanted = asked_by(test.source for test in loaded.tests.values()).names - libraries
    wanted |= {name for question in loaded.assignment.questions for name in question.defines}
    code = [statement for segment in ran for statement in segment.statements]
    return bool(wanted and code) and all(wanted.isdisjoint(each.binds) for each in code)


def _seeding(loaded: OtterAssignment, segment: Segment) -> str:
    """Otter seeds again at the top of every cell."""
    config = loaded.assignment.otter_config
    if config.get("seed") is None or segment.first_line > 1 or segment.source.startswith("%%"):
        return ""
    if variable := config.get("seed_variable"):
        return f"{variable} = {loaded.seed}"
    modules = ("__import__('numpy').random", "__import__('random')")
    return "; ".join(f"{module}.seed({loaded.seed})" for module in modules)


def _is_required(module: str, loaded: OtterAssignment) -> bool:
    top = module.partition(".")[0]
    name = re.escape(PACKAGE_OF.get(top, top)).replace("_", "[-_]")
    listed = re.search(rf"\b(py(thon)?-?)?{name}(py)?\b", loaded.requirements, re.IGNORECASE)
    tests = (line for source in loaded.sources for line in re.split(r">>> |\n", source))
    return bool(listed) or top in libraries_imported(tests)
