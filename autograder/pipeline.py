"""The main job, and the only place that joins its stages: take in, grade, store, publish."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from filelock import FileLock
from msgspec.structs import replace

from autograder import scoring
from autograder.course.config import FILE_NAME, read_config
from autograder.course.otter_zip import OtterPackage, load_zip, refuse_a_namesake
from autograder.course.package import Package, load_package, other_assignments
from autograder.errors import WrongCall
from autograder.fingerprint import fingerprint
from autograder.gradebook import assignments, history, roll, runs
from autograder.gradebook.database import Gradebook, open_gradebook
from autograder.records import Run
from autograder.reports.publish import publish, publish_student
from autograder.sandbox import protection
from autograder.scoring import Standing
from autograder.submissions.intake import Intake, take_in
from autograder.workers.jobs import Brief, Job
from autograder.workers.libraries import wanted_by, wanted_in
from autograder.workers.local import LocalPool, default_size

Results = Iterable[tuple[int, Run]]


class Batch(NamedTuple):
    course: Path
    assignment: str
    submissions: Sequence[Path]
    out: Path
    roster: Path | None = None
    cell_seconds: float | None = None
    jobs: int | None = None
    scheduler: str | None = None
    no_sandbox: bool = False


class Outcome(NamedTuple):
    name: str
    intake: Intake
    graded: int
    before: dict[str, float]  # automatic scores, by student
    after: list[Standing]


class Pool(Protocol):
    def grade(self, jobs: Iterable[tuple[int, Job]]) -> Results: ...


def grade_class(
    batch: Batch, follow: Callable[[Results, int, str], Results] = lambda results, *_: results
) -> Outcome:
    """`follow` sees the results go by, with their number and the assignment's name."""
    package = _package(batch)
    from_otter = isinstance(package, OtterPackage)
    assignment, name = package.assignment, package.assignment.name
    source = batch.course / batch.assignment if from_otter else batch.course
    private = (source, batch.out, *batch.submissions, *filter(None, [batch.roster]))
    # On a cluster, each worker finds its own.
    sandbox = "landlock" if batch.scheduler else protection.choose(no_sandbox=batch.no_sandbox)
    brief = Brief(package, sandbox, tuple(str(path.resolve()) for path in private))
    with (
        open_gradebook(batch.out, create=bool(batch.submissions or batch.roster)) as book,
        # A second `grade` waits here, and then finds little left to do.
        FileLock(batch.out / f".{name}.lock"),
    ):
        before = {
            student: scoring.scaled(assignment, points, auto_only=True)
            for student, points in history.latest_points(book, name).items()
        }
        if from_otter and batch.submissions and name in assignments.names(book):
            refuse_a_namesake(assignments.load(book, name), assignment)
        checks = fingerprint(package)
        assignments.save(book, assignment, checks)
        try:
            others = [] if from_otter else other_assignments(batch.course, name)
            intake = take_in(
                book, assignment, others, batch.submissions, batch.roster, scripts=from_otter
            )
            if pending := runs.pending(book, name):
                with _pool(brief, batch, len(pending)) as pool:
                    results = pool.grade(_jobs(book, package, pending))
                    _store(book, batch.out, name, checks, follow(results, len(pending), name))
        finally:
            publish(book, batch.out, name)
        return Outcome(name, intake, len(pending), before, scoring.standings(book, name))


def _package(batch: Batch) -> Package | OtterPackage:
    if batch.assignment.lower().endswith(".zip"):
        package = load_zip(
            batch.course / batch.assignment, read_config(batch.course / FILE_NAME).ours
        )
    else:
        package = load_package(batch.course, batch.assignment)
    if batch.cell_seconds:
        in_all = max(package.limits.notebook_seconds, 2 * batch.cell_seconds)
        limits = replace(package.limits, cell_seconds=batch.cell_seconds, notebook_seconds=in_all)
        return replace(package, limits=limits)
    return package


def _pool(brief: Brief, batch: Batch, notebooks: int) -> AbstractContextManager[Pool]:
    if not batch.scheduler:
        return LocalPool(brief, min(batch.jobs or default_size(), notebooks))
    try:
        from autograder.workers.cluster import ClusterPool
    except ModuleNotFoundError as error:
        raise WrongCall("--scheduler needs Dask: pip install distributed") from error
    return ClusterPool(brief, batch.scheduler)


def _jobs(
    book: Gradebook, package: Package | OtterPackage, pending: list[int]
) -> Iterator[tuple[int, Job]]:
    """Notebooks that want more libraries go last, as each one loaded slows every later fork."""
    entries = {entry.submission_id: entry for entry in roll.entries(book, package.assignment.name)}

    def job_of(submission: int) -> Job:
        return Job(*roll.load_work(book, submission), metadata=_metadata(entries[submission]))

    usual = wanted_by(package.sources)
    put_off = []
    for submission in pending:
        job = job_of(submission)
        if wanted_in(job.notebook) <= usual:
            yield submission, job
        else:
            put_off.append((len(wanted_in(job.notebook)), submission))
    for _, submission in sorted(put_off):
        yield submission, job_of(submission)


def _metadata(entry: roll.Entry) -> dict[str, Any]:
    """As much of Gradescope's submission_metadata.json as we know."""
    student, time = entry.student, entry.submission.time if entry.submission else None
    return {
        "users": [{"id": student.id, "name": student.name, "email": student.email}],
        "created_at": time.isoformat() if time else None,
        "previous_submissions": [],
    }


def _store(book: Gradebook, out: Path, name: str, checks: str, results: Results) -> None:
    from autograder.otter_results import question_scores

    for submission, run in results:
        runs.save(book, submission, checks, run, question_scores(run))
        publish_student(book, out, name, submission)
