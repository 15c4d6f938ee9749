"""An assignment that is ready for work, and the stages that each submission goes through.

`submit` and `grade` both use these: take in, make a job for a worker, store and publish.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from autograder.formats.loading import others
from autograder.formats.protocol import Job, LoadedAssignment
from autograder.gradebook import (
    assignments,
    found_questions,
    people,
    runs,
    starters,
    submissions,
    term,
)
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.database import Gradebook, transaction
from autograder.intake.choose_notebook import Work
from autograder.intake.take_in import take_in
from autograder.intake.uploads import take_upload
from autograder.model.records import Assignment, Run
from autograder.model.students import Entry, Student
from autograder.reports.publish import Publication, publish
from autograder.sandbox.host import protection
from autograder.sandbox.start_options import Protection
from autograder.scoring import keep_marks_with_work, ledger
from autograder.service.fingerprint import fingerprint, what_is_scored
from autograder.service.workers.worker_config import WorkerConfig


def choose_protection(scheduler: str | None, *, no_sandbox: bool) -> Protection:
    """On a cluster, each worker finds its own."""
    return "landlock" if scheduler else protection.choose(no_sandbox=no_sandbox)


class OpenAssignment:
    """Threads may share one: it never changes, and each passes its own connection."""

    def __init__(
        self,
        book: Gradebook,
        course: Path,
        out: Path,
        loaded: LoadedAssignment,
        sandbox: Protection,
        private: Sequence[Path],
        *,
        cell_seconds: float | None = None,
        regrade: bool = False,
        takes_work: bool = True,
        known_others: Sequence[Assignment] | None = None,
    ) -> None:
        """Makes `loaded` the assignment's current form. No notebook may read what is `private`."""
        loaded = _under_stored_name(book, loaded)
        self.out, self.name = out, loaded.assignment.name
        if takes_work and self.name in assignments.names(book):
            loaded.refuse_namesake(assignments.as_given(book, self.name))
        self.others = others(course, loaded) if known_others is None else known_others
        self.loaded, self.prints, self._notices = _register(
            book, loaded, cell_seconds, regrade=regrade
        )
        secrets = tuple(str(path.resolve()) for path in private)
        self.config = WorkerConfig(self.loaded, sandbox, secrets)

    def take_in(
        self, book: Gradebook, called: str, paths: Sequence[Path] = (), roster: Path | None = None
    ) -> list[int]:
        """Adds downloads and a roster, and gives all the submissions that are now to be graded.

        `called` is what staff call the assignment on the command line.
        """
        name, notices, loaded = self.name, list(self._notices), self.loaded
        intake = take_in(
            book, loaded.assignment, self.others, paths, roster, scripts=loaded.accepts_scripts
        )
        for other in intake.also_enrolled:
            publish(book, self.out, other)
        awaiting = runs.awaiting_regrade(book, name)
        pending = [each for each in runs.pending(book, name) if each not in awaiting]
        if awaiting:
            notices.append(
                f"{len(awaiting)} of these were graded by an older version, on other "
                f"questions. They wait for `autograder grade {called}`."
            )
        if left := len(set(runs.with_other_tools(book, name)) - set(pending)):
            notices.append(
                f"The libraries, hints or grader have changed since {left} of these were "
                f"graded. Their grades stand: `autograder grade {called}` would regrade them."
            )
        assignments.save_notices(book, name, (*intake.notices, *notices))
        return pending

    def take_upload(
        self,
        book: Gradebook,
        person: Student | str,
        files: Mapping[str, bytes],
        time: datetime,
        *,
        class_files: bool = True,
        work: Work | None = None,
    ) -> tuple[Entry, int, Publication]:
        """Gives the student's entry, this submission's id, and the files that are left to write."""
        assignment, scripts = self.loaded.assignment, self.loaded.accepts_scripts
        with transaction(book):
            entry, submission = take_upload(
                book, assignment, self.others, person, files, time, scripts=scripts, work=work
            )
            students = [entry.student.id]
            ledger.note_moves(book, self.name, students)
            first_step = Publication.of_changes if class_files else Publication.of_students
            return entry, submission, first_step(book, self.out, self.name, students)

    def job(self, book: Gradebook, submission: int, entry: Entry) -> Job:
        notebook, files = submissions.load_work(book, submission)
        if self.loaded.needs_notebook_file:
            files |= submissions.notebook_file(book, submission)
        return Job(notebook, files, metadata=_metadata(entry))

    def store(
        self, book: Gradebook, submission: int, run: Run, *, class_files: bool = True
    ) -> None:
        """Saves a run, and writes the files of all who are credited with it, in one commit.

        A batch leaves the `class_files`, and the log of moved scores, to its end.
        """
        from autograder.formats.otter.gradescope_results import question_scores

        name, known = self.name, {question.id for question in self.loaded.assignment.questions}
        with transaction(book):
            runs.save(book, submission, self.prints, run, question_scores(run))
            students = runs.credited(book, name, submission)
            for result in run.questions:
                if students and result.id not in known:
                    found_questions.note(book, name, result.id, result.prompt, students[0])
            if class_files:
                ledger.note_moves(book, name, students)
            first_step = Publication.of_changes if class_files else Publication.of_students
            files = first_step(book, self.out, name, students)
        files.write()


def _under_stored_name(book: Gradebook, loaded: LoadedAssignment) -> LoadedAssignment:
    """Format 1 named a class after its zip, timestamp and all."""
    name, stored = loaded.assignment.name, assignments.names(book)
    stamped = loaded.earlier_names(stored)
    if name in stored or not stamped:
        return loaded
    tests = {question.solution for question in loaded.assignment.questions}

    def likeness(each: str) -> tuple[int, int]:
        shared = tests.intersection(q.solution for q in assignments.as_given(book, each).questions)
        return len(people.students(book, each)) * bool(shared), len(shared)

    return replace(loaded, assignment=replace(loaded.assignment, name=max(stamped, key=likeness)))


def _register(
    book: Gradebook,
    loaded: LoadedAssignment,
    cell_seconds: float | None,
    *,
    regrade: bool,
) -> tuple[LoadedAssignment, Fingerprint, list[str]]:
    """Makes this the assignment's current form. Gives it with the cell timeout that applies."""
    name, limits = loaded.assignment.name, loaded.limits
    notices = []
    with transaction(book):
        before = assignments.as_given(book, name) if name in assignments.names(book) else None
        # A class that began without the master's points must not lose its grades to them.
        own = loaded if regrade else loaded.without_borrowed_points()
        if before and own != loaded and what_is_scored(before) == what_is_scored(own.assignment):
            loaded = own
            notices.append(
                "The master has points for manual questions, which this class began without. "
                "To take them, grade once with no submissions."
            )
        assignment = loaded.assignment
        seconds = cell_seconds or assignments.cell_timeout(book, name, limits.cell_seconds)
        if seconds and seconds != limits.cell_seconds:
            in_all = max(limits.notebook_seconds, 2 * seconds)
            loaded = replace(
                loaded, limits=replace(limits, cell_seconds=seconds, notebook_seconds=in_all)
            )
            if not cell_seconds:
                notices.append(f"A cell gets {seconds:g} seconds, as --cell-timeout last said.")
        prints = fingerprint(loaded)
        has_other_budget = term.budget(book) not in (None, assignment.schedule.slip_days)
        if has_other_budget:
            for each in assignments.names(book):
                ledger.note_released(book, each)
        if before:
            ledger.note_moves(book, name)
            if what_is_scored(before) == what_is_scored(assignment):
                assignments.adopt_first_format(book, name, prints.checks)
            elif loaded.keeps_every_test(before):
                assignments.adopt_first_format(book, name, runs.AWAITING + prints.checks)
        assignments.save(book, assignment, prints)
        if has_other_budget:
            for each in sorted(set(assignments.names(book)) - {name}):
                ledger.note_moves(book, each)
        starters.save(book, name, loaded.given_cells)
        if regrade:
            runs.retire_outdated(book, name, prints)
        seconds = loaded.limits.cell_seconds
        assignments.save_cell_timeout(book, name, seconds, limits.cell_seconds)
        if before:
            keep_marks_with_work.follow_renames(book, before, assignment)
        for question in assignment.questions:
            found_questions.forget(book, name, question.id)
        for question in loaded.unpriced_questions:
            found_questions.note(book, name, question.id, question.prompt, None)
    return loaded, prints, notices


def _metadata(entry: Entry) -> dict[str, Any]:
    """As much of Gradescope's submission_metadata.json as we know."""
    student, time = entry.student, entry.submission.time if entry.submission else None
    return {
        "users": [{"id": student.id, "name": student.name, "email": student.email}],
        "created_at": time.isoformat() if time else None,
        "previous_submissions": [],
    }
