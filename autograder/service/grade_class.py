"""The main job, and the only place that joins its stages: take in, grade, store, publish."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from msgspec.structs import replace

from autograder.formats.loading import load_assignment, private_path
from autograder.formats.protocol import Job, LoadedAssignment
from autograder.gradebook import (
    assignments,
    found_questions,
    people,
    runs,
    score_log,
    submissions,
)
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.database import Gradebook, open_gradebook, transaction
from autograder.intake.take_in import take_in
from autograder.model.records import Run
from autograder.model.students import Entry
from autograder.reports.publish import publish, publish_student
from autograder.sandbox.host import protection
from autograder.scoring import carrying, ledger
from autograder.scoring.standing import Standing
from autograder.service.fingerprint import fingerprint, what_is_scored
from autograder.service.workers.libraries import wanted_by, wanted_in
from autograder.service.workers.pool import open_pool
from autograder.service.workers.worker_config import WorkerConfig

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
    graded: int
    standings: list[Standing]
    moves: list[score_log.Move]  # since a `grade` last ran to its end
    notices: tuple[str, ...]


def grade_class(
    batch: Batch, follow: Callable[[Results, int, str], Results] = lambda results, *_: results
) -> Outcome:
    """`follow` sees the results go by, with their number and the assignment's name."""
    package = load_assignment(batch.course, batch.assignment)
    source = private_path(batch.course, batch.assignment)
    private = (source, batch.out, *batch.submissions, *filter(None, [batch.roster]))
    # On a cluster, each worker finds its own.
    sandbox = "landlock" if batch.scheduler else protection.choose(no_sandbox=batch.no_sandbox)
    adds = bool(batch.submissions or batch.roster)
    with (
        open_gradebook(batch.out, create=adds) as book,
        # A second `grade` waits here, and then finds little left to do.
        FileLock(batch.out / f".{package.assignment.name}.lock"),
    ):
        package = _under_stored_name(book, package)
        assignment, name = package.assignment, package.assignment.name
        if batch.submissions and name in assignments.names(book):
            package.refuse_namesake(assignments.as_given(book, name))
        package, prints, notices = _register(book, package, batch.cell_seconds, regrade=not adds)
        brief = WorkerConfig(package, sandbox, tuple(str(path.resolve()) for path in private))
        try:
            others = package.others(batch.course)
            intake = take_in(
                book,
                assignment,
                others,
                batch.submissions,
                batch.roster,
                scripts=package.accepts_scripts,
            )
            awaiting = runs.awaiting_regrade(book, name)
            pending = [each for each in runs.pending(book, name) if each not in awaiting]
            if awaiting:
                notices.append(
                    f"{len(awaiting)} of these were graded by an older version, on other "
                    f"questions. They wait for `autograder grade {batch.assignment}`."
                )
            if left := len(set(runs.with_other_tools(book, name)) - set(pending)):
                notices.append(
                    f"The libraries, hints or grader have changed since {left} of these were "
                    f"graded. Their grades stand: `autograder grade {batch.assignment}` would "
                    "regrade them."
                )
            assignments.save_notices(book, name, (*intake.notices, *notices))
            if pending:
                with open_pool(batch.jobs, batch.scheduler) as pool:
                    results = pool.grade(brief, _jobs(book, package, pending))
                    _store(book, batch.out, package, prints, follow(results, len(pending), name))
        finally:
            standings = ledger.note_moves(book, name)
            publish(book, batch.out, name)
        with transaction(book):
            moves = score_log.moves(book, name, unlisted=True)
            score_log.mark_listed(book, moves)
        return Outcome(name, len(pending), standings, moves, assignments.notices(book, name))


def _under_stored_name(book: Gradebook, package: LoadedAssignment) -> LoadedAssignment:
    """Format 1 named a class after its zip, timestamp and all."""
    name, stored = package.assignment.name, assignments.names(book)
    stamped = package.earlier_names(stored)
    if name in stored or not stamped:
        return package
    tests = {question.solution for question in package.assignment.questions}

    def likeness(each: str) -> tuple[int, int]:
        shared = tests.intersection(q.solution for q in assignments.as_given(book, each).questions)
        return len(people.entries(book, each)) * bool(shared), len(shared)

    return replace(package, assignment=replace(package.assignment, name=max(stamped, key=likeness)))


def _register(
    book: Gradebook,
    package: LoadedAssignment,
    cell_seconds: float | None,
    *,
    regrade: bool,
) -> tuple[LoadedAssignment, Fingerprint, list[str]]:
    """Makes this the assignment's current form. Gives it with the cell timeout that applies."""
    assignment, name, limits = package.assignment, package.assignment.name, package.limits
    notices = []
    with transaction(book):
        seconds = cell_seconds or assignments.cell_timeout(book, name, limits.cell_seconds)
        if seconds and seconds != limits.cell_seconds:
            in_all = max(limits.notebook_seconds, 2 * seconds)
            package = replace(
                package, limits=replace(limits, cell_seconds=seconds, notebook_seconds=in_all)
            )
            if not cell_seconds:
                notices.append(f"A cell gets {seconds:g} seconds, as --cell-timeout last said.")
        prints = fingerprint(package)
        before = assignments.as_given(book, name) if name in assignments.names(book) else None
        if before:
            ledger.note_moves(book, name)
            if what_is_scored(before) == what_is_scored(assignment):
                assignments.adopt_first_format(book, name, prints.checks)
            elif package.keeps_every_test(before):
                assignments.adopt_first_format(book, name, runs.AWAITING + prints.checks)
        assignments.save(book, assignment, prints)
        if regrade:
            runs.retire_outdated(book, name, prints)
        seconds = package.limits.cell_seconds
        assignments.save_cell_timeout(book, name, seconds, limits.cell_seconds)
        if before:
            carrying.follow_renames(book, before, assignment)
        for question in package.unpriced_questions:
            found_questions.note(book, name, question.id, question.prompt, None)
    return package, prints, notices


def _jobs(
    book: Gradebook, package: LoadedAssignment, pending: list[int]
) -> Iterator[tuple[int, Job]]:
    """Notebooks that want more libraries go last, as each one loaded slows every later fork."""
    entries = {
        entry.submission_id: entry for entry in people.entries(book, package.assignment.name)
    }

    def job_of(submission: int) -> Job:
        notebook, files = submissions.load_work(book, submission)
        if package.needs_notebook_file:
            files |= submissions.notebook_file(book, submission)
        return Job(notebook, files, metadata=_metadata(entries[submission]))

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


def _metadata(entry: Entry) -> dict[str, Any]:
    """As much of Gradescope's submission_metadata.json as we know."""
    student, time = entry.student, entry.submission.time if entry.submission else None
    return {
        "users": [{"id": student.id, "name": student.name, "email": student.email}],
        "created_at": time.isoformat() if time else None,
        "previous_submissions": [],
    }


def _store(
    book: Gradebook,
    out: Path,
    package: LoadedAssignment,
    prints: Fingerprint,
    results: Results,
) -> None:
    from autograder.formats.otter.gradescope_results import question_scores

    name, known = package.assignment.name, {q.id for q in package.assignment.questions}
    for submission, run in results:
        with transaction(book):
            runs.save(book, submission, prints, run, question_scores(run))
            for result in (each for each in run.questions if each.id not in known):
                for student in runs.credited(book, name, submission)[:1]:
                    found_questions.note(book, name, result.id, result.prompt, student)
        publish_student(book, out, name, submission)
