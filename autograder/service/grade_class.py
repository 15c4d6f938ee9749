"""`grade`: sorts downloads into attempts, and takes each the way that one submission goes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from autograder.formats.libraries import wanted_in
from autograder.formats.loading import load_assignment, private_path
from autograder.formats.protocol import Job, LoadedAssignment
from autograder.gradebook import assignments, people, score_log
from autograder.gradebook.database import Gradebook, open_gradebook
from autograder.model.errors import Problem
from autograder.model.records import Run
from autograder.reports import templating
from autograder.reports.publish import publish
from autograder.scoring import ledger, scorer
from autograder.scoring.standing import Standing
from autograder.service import grading_lock
from autograder.service.open_assignment import OpenAssignment, choose_protection
from autograder.service.workers.pool import open_pool

STILL_HELD = "What was still to be graded is held, with no score, until `grade` succeeds."

Results = Iterable[tuple[int, Run]]

BRIEF = 2  # notebooks for each worker, up to which warming plots costs more than it saves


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
    loaded: LoadedAssignment | None = None  # if the caller has read it already


class Outcome(NamedTuple):
    name: str
    graded: int
    standings: list[Standing]
    moves: list[score_log.Move]  # since this `grade` began, or the one that it finishes
    notices: tuple[str, ...]
    elsewhere: Sequence["Outcome"] = ()  # in assignments to or from which slip days have moved


def grade_class(
    batch: Batch, follow: Callable[[Results, int, str], Results] = lambda results, *_: results
) -> Outcome:
    """`follow` sees the results go by, with their number and the assignment's name."""
    loaded = batch.loaded or load_assignment(batch.course, batch.assignment)
    source = private_path(batch.course, batch.assignment)
    private = (source, batch.out, *batch.submissions, *filter(None, [batch.roster]))
    sandbox = choose_protection(batch.scheduler, no_sandbox=batch.no_sandbox)
    adds = bool(batch.submissions or batch.roster)
    asked = loaded.assignment.name  # the gradebook may know it by an earlier name
    with (
        open_gradebook(batch.out, create=adds) as book,
        # A second `grade` waits here, and then finds little left to do.
        grading_lock.whole_class(batch.out, asked),
        score_log.batch(book, asked) as before,
    ):
        opened = OpenAssignment(
            book,
            batch.course,
            batch.out,
            loaded,
            sandbox,
            private,
            cell_seconds=batch.cell_seconds,
            regrade=not adds,
            takes_work=bool(batch.submissions),
        )
        name, pending = opened.name, []
        try:
            pending = opened.take_in(book, batch.assignment, batch.submissions, batch.roster)
            if pending:
                with open_pool(batch.jobs, batch.scheduler) as pool:
                    config = replace(opened.config, is_brief=len(pending) <= BRIEF * pool.size)
                    results = pool.grade(config, _jobs(book, opened, pending))
                    templating.get_ready()
                    for submission, run in follow(results, len(pending), name):
                        opened.store(book, submission, run, class_files=False)
        except Problem as problem:
            if pending:
                problem.args = (f"{problem}\n{STILL_HELD}",)
            raise
        finally:
            standings = ledger.note_moves(book, name)
            publish(book, batch.out, name)
        moves = score_log.moves(book, name, after=before)
        elsewhere = list(_moved_by_slip_days(book, name, before))
        notices = assignments.notices(book, name)
        return Outcome(name, len(pending), standings, moves, notices, elsewhere)


def _moved_by_slip_days(book: Gradebook, name: str, after: int) -> Iterator[Outcome]:
    for other in sorted(set(assignments.names(book)) - {name}):
        if moves := [m for m in score_log.moves(book, other, after=after) if m.is_by_slip_days]:
            students = sorted({move.student for move in moves})
            yield Outcome(other, 0, scorer.standings(book, other, students), moves, ())


def _jobs(book: Gradebook, opened: OpenAssignment, pending: list[int]) -> Iterator[tuple[int, Job]]:
    """Notebooks that want more libraries go last, as each one loaded slows every later fork."""
    entries = {entry.submission_id: entry for entry in people.entries(book, opened.name)}
    usual = opened.config.libraries
    put_off = []
    for submission in pending:
        if submission not in entries:  # an upload has taken its place meanwhile
            continue
        job = opened.job(book, submission, entries[submission])
        if wanted_in(job.notebook) <= usual:
            yield submission, job
        else:
            put_off.append((len(wanted_in(job.notebook)), submission))
    for _, submission in sorted(put_off):
        yield submission, opened.job(book, submission, entries[submission])
