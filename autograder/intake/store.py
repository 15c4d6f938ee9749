"""Putting attempts in the gradebook: under the right id, and each piece of work only once."""

import re
from collections.abc import Sequence
from hashlib import sha256
from os.path import lexists
from pathlib import Path

from msgspec.structs import replace

from autograder.gradebook import submissions
from autograder.gradebook.database import Gradebook, transaction
from autograder.intake.choose_notebook import Work, choose_work, verdict
from autograder.intake.fit import Judge
from autograder.intake.repeats import Repeats
from autograder.lms.attempts import Attempt
from autograder.lms.personal_names import Vocabulary
from autograder.model.records import Doubt, Status, Why
from autograder.model.students import UPLOAD, Sighting, Student, Submission
from autograder.notebooks.reader import Unreadable

# A commit waits for the disk, and that takes longer than reading a notebook.
IN_A_COMMIT, BYTES_IN_A_COMMIT = 50, 8 << 20


class Store:
    """One call's view of what has been handed in for one assignment."""

    def __init__(
        self,
        book: Gradebook,
        judge: Judge,
        words: Vocabulary,
        clashing: set[str],
        scripts: bool,
        owners: Sequence[str] | None = None,
    ) -> None:
        """With `owners`, only the work under those ids is read."""
        self.book, self.judge, self.words = book, judge, words
        self.clashing, self.scripts = clashing, scripts
        self.assignment = judge.assignment.name
        self.rows = submissions.handed_in(book, self.assignment, owners)
        self.seen: dict[str, dict[str, Sighting]] = {}  # by place, then by owner
        self.batch = 1
        for owner, rows in self.rows.items():
            for sighting in (each for row in rows.values() for each in row.sightings):
                self.seen.setdefault(sighting.place, {})[owner] = sighting
                self.batch = max(self.batch, sighting.batch + 1)
        self.known_before = set(self.rows)
        self.vanished = [
            (owner, row, sighting)
            for owner, rows in self.rows.items()
            if len(rows) > 1
            for row, stored in rows.items()
            for sighting in stored.sightings
            if Path(sighting.place).parent.is_dir() and not (stored.lms or lexists(sighting.place))
        ]
        self.repeats = Repeats(self.rows)
        self.folders: dict[str, str] = {}  # where this call found each id
        self.notices: list[str] = []
        self._waiting: list[tuple[Attempt, Work]] = []
        self._waiting_bytes = 0

    def put_soon(self, attempt: Attempt) -> None:
        """Reads it now, without the write lock, and stores it with others. End with `flush`."""
        if self._is_stored(attempt, self._stamp(attempt)):
            self.flush()  # those may change that, and its files can be read only now
            self.put(attempt)
            return
        work = choose_work(attempt.folder.files, self.judge, scripts=self.scripts)
        self._waiting.append((attempt, work))
        self._waiting_bytes += sum(map(len, (work.content or b"", *work.files.values())))
        if len(self._waiting) >= IN_A_COMMIT or self._waiting_bytes >= BYTES_IN_A_COMMIT:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if waiting:
            with transaction(self.book):
                for attempt, work in waiting:
                    self.put(attempt, work)

    def put(self, attempt: Attempt, work: Work | None = None) -> None:
        """`work` is what `choose_work` gives for the attempt, if that is known already."""
        folder, stamp, owners = attempt.folder, self._stamp(attempt), self._owners(attempt)
        known = self.seen.get(folder.place, {})
        if not self._is_stored(attempt, stamp):
            work = work or choose_work(folder.files, self.judge, scripts=self.scripts)
            with transaction(self.book):
                digest = None if work.content is None else submissions.keep(self.book, work.content)
                submission = replace(self._describe(attempt, work), digest=digest or "")
                for owner in owners:
                    self._complete(owner.id, digest, submission, work)
                if not known and not attempt.lms:
                    self._take_back(folder.place, digest, submission)
                    owners = [_called(self._free_id(attempt, digest, submission))]
                if work.rivals and not (attempt.lms or submission.doubts):
                    self.notices.append(
                        f"{folder.shown} holds {len(work.rivals)} notebooks with answers, and "
                        f"is taken as one student's: {work.file_name} counts."
                    )
                modified = max((file.modified for file in folder.files), default=0)
                sighting = Sighting(folder.place, stamp, attempt.order, self.batch, modified)
                for owner in owners:
                    self._record(owner, digest, replace(submission, owner=owner), sighting)
        for owner in owners:
            self.folders[owner.id] = folder.place.rpartition("/")[0]

    def _stamp(self, attempt: Attempt) -> str:
        described = [(f.parts, f.stamp, f.refusal) for f in attempt.folder.files]
        described_too = (attempt.owners, attempt.time, self.scripts, self.judge.basis)
        return sha256(repr((described, described_too)).encode()).hexdigest()[:24]

    def _owners(self, attempt: Attempt) -> list[Student]:
        known = self.seen.get(attempt.folder.place)
        return [_called(next(iter(known)))] if known and not attempt.lms else list(attempt.owners)

    def _is_stored(self, attempt: Attempt, stamp: str) -> bool:
        place = attempt.folder.place
        return all(self._is_unchanged(owner.id, place, stamp) for owner in self._owners(attempt))

    def _is_unchanged(self, owner: str, place: str, stamp: str) -> bool:
        return any(
            stored.whole and (each.place, each.stamp) == (place, stamp)
            for stored in self.rows.get(owner, {}).values()
            for each in stored.sightings
        )

    def _complete(self, owner: str, digest: str | None, fresh: Submission, work: Work) -> None:
        """Work that was stored without its other notebooks stays the same submission."""
        if work.alone or submissions.find(self.book, self.assignment, owner, digest, fresh):
            return
        data = {each for path, each in fresh.files.items() if path not in work.notebooks}
        notebooks = {digest, *(fresh.files[path] for path in work.notebooks)}
        for row, stored in self.rows.get(owner, {}).items():
            # A choice among notebooks always left a note. Without one, the others are new.
            if stored.whole or not stored.notes or set(stored.files.values()) != data:
                continue
            if submissions.notebook_digest(self.book, row) in notebooks:
                submissions.identify(self.book, row, digest, fresh)
                return

    def count_returns(self) -> None:
        """Make earlier work the latest again, where its student has gone back to it."""
        for owner, row, place in self.repeats.returns(self.rows):
            stored = self.rows[owner][row]
            sightings = tuple(
                replace(each, batch=self.batch) if each.place == place else each
                for each in stored.sightings
            )
            self._amend(owner, row, replace(stored, sightings=sightings))

    def judge_again(self) -> None:
        """Questions may have been renamed, or assignments added, since a notebook was stored."""
        for owner, rows in self.rows.items():
            for row, stored in rows.items():
                if stored.basis == self.judge.basis or stored.problem == Status.UNREADABLE:
                    continue
                try:
                    fit = self.judge.fit(submissions.load_work(self.book, row)[0])
                except Unreadable:
                    continue
                problem, cause = verdict(stored.file_name, fit)
                judged = replace(stored, problem=problem, cause=cause, basis=self.judge.basis)
                self._amend(owner, row, judged)

    def _describe(self, attempt: Attempt, work: Work) -> Submission:
        group = ", ".join(owner.name or owner.id for owner in attempt.owners)
        doubts = self._doubts(attempt, work)
        # The other files' names may be other students'.
        notes = (f"{work.file_name} was chosen from several notebooks.",) if doubts else work.notes
        return Submission(
            work.file_name,
            source=attempt.folder.shown,
            lms=attempt.lms,
            lms_name=work.lms_name,
            time=attempt.time,
            late=attempt.late,
            notes=(f"Group work: {group}.",) * (len(attempt.owners) > 1) + notes,
            problem=work.problem,
            cause=work.cause,
            files={
                path: submissions.keep(self.book, content) for path, content in work.files.items()
            },
            basis=self.judge.basis,
            doubts=doubts,
            whole=True,
            partial=work.partial,
            blank=work.blank,
        )

    def _doubts(self, attempt: Attempt, work: Work) -> tuple[Doubt, ...]:
        """Copies such as `lab (1)` are one student's. `ann` and `bob` in one folder may not be."""
        own = set(self.words.personal(attempt.owners[0].id).casefold().split())
        authors = {
            frozenset(" ".join(map(self.words.personal, path.split("/"))).casefold().split()) - own
            for path in work.rivals
        }
        if attempt.lms or len(authors) < 2:
            return ()
        text = (
            f"Each of {', '.join(work.rivals)} holds answers, and only {work.file_name} was "
            "graded. If they are by different students, give each a folder and grade again."
        )
        return (Doubt(Why.WHICH_WORK, text),)

    def _take_back(self, place: str, digest: str | None, submission: Submission) -> None:
        """A file that was taken for somebody's new attempt, and has been renamed, is not theirs."""
        for owner, row, sighting in self.vanished:
            beside = Path(sighting.place).parent == Path(place).parent
            if (
                beside
                and submissions.find(self.book, self.assignment, owner, digest, submission) == row
            ):
                self._forget(owner, row, sighting)

    def _forget(self, owner: str, row: int, sighting: Sighting) -> None:
        stored = self.rows[owner][row]
        self._amend(owner, row, replace(stored, sightings=_elsewhere(stored, sighting)))

    def _free_id(self, attempt: Attempt, digest: str | None, submission: Submission) -> str:
        """An id for work that only a name identifies. Where in doubt, it is a new student."""
        name, place = attempt.owners[0].id, attempt.folder.place
        if name not in self.rows and name not in self.clashing:
            return name
        personal = bool(self.words.personal(name))
        folder, _, file_name = place.rpartition("/")
        same_folder = self.folders.get(name) == folder
        if personal and submissions.find(self.book, self.assignment, name, digest, submission):
            return name
        if personal and name in self.known_before and not same_folder:
            self.notices.append(
                f"{attempt.folder.shown} is taken as a new attempt by {name}. "
                "If it is somebody else's, rename it and grade again."
            )
            return name
        above = [part for part in reversed(re.split(r"[/\\]", folder)) if part]
        if same_folder:
            choices = [file_name]
        elif personal:
            choices = [f"{name} ({part})" for part in above[:1]]
        else:
            choices = [part for part in above[:3] if self.words.personal(part)][:1] or above[:1]
        wanted = choices[0] if choices else name
        numbered = (f"{wanted} ({number})" for number in range(2, len(self.rows) + 3))
        free = (
            wanted if wanted not in self.rows else next(n for n in numbered if n not in self.rows)
        )
        if personal or same_folder or free != wanted:
            self.notices.append(
                f"{attempt.folder.shown} shares its name with other work, "
                f"and is kept apart as the student '{free}'."
            )
        return free

    def _record(
        self, owner: Student, digest: str | None, fresh: Submission, sighting: Sighting
    ) -> None:
        row = submissions.store(self.book, self.assignment, owner.id, digest, fresh)
        rows = self.rows.setdefault(owner.id, {})
        overwritten = False
        for other, stored in rows.items():
            if other != row and any(each.place == sighting.place for each in stored.sightings):
                overwritten = True
                self._forget(owner.id, other, sighting)
        before = rows.get(row)
        if before and before.sightings and not overwritten and fresh.lms != UPLOAD:
            # Old work keeps its turn, unless `count_returns` finds that it was handed in anew.
            here = [each for each in before.sightings if each.place == sighting.place]
            sighting = replace(sighting, batch=min(e.batch for e in here or before.sightings))
        if before and submissions.notebook_digest(self.book, row) != digest:
            # `_complete` matched a row whose graded notebook is now taken for a helper.
            fresh = replace(before, whole=True)
        sightings = (*_elsewhere(before, sighting), sighting) if before else (sighting,)
        if before and before.lms:
            fresh = _with_lms_details(fresh, before, sighting)
        self._amend(owner.id, row, replace(fresh, sightings=sightings))
        self.seen.setdefault(sighting.place, {})[owner.id] = sighting

    def _amend(self, owner: str, row: int, submission: Submission) -> None:
        self.rows[owner][row] = submission
        submissions.amend(self.book, row, submission)


def _called(name: str) -> Student:
    return Student(name, ids={"id": name})


def _elsewhere(submission: Submission, sighting: Sighting) -> tuple[Sighting, ...]:
    return tuple(each for each in submission.sightings if each.place != sighting.place)


def _with_lms_details(fresh: Submission, before: Submission, sighting: Sighting) -> Submission:
    """Work that is handed in twice was there the first time, so it is no later for that."""
    orders = [each.order for each in before.sightings] or [sighting.order]
    newest = fresh if fresh.lms and sighting.order >= max(orders) else before
    oldest = fresh if fresh.lms and sighting.order <= min(orders) else before
    if before.lms == UPLOAD and not fresh.time and fresh.late is not False:
        oldest = before  # such an LMS's order says nothing beside the receipt's time
    return replace(
        fresh,
        lms=newest.lms,
        lms_name=newest.lms_name,
        owner=newest.owner,
        time=oldest.time,
        late=oldest.late,
    )
