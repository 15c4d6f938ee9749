"""The course as it is served: for each assignment, the latest version of it that works."""

import os
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path

from msgspec import DecodeError, msgpack
from msgspec.structs import replace

from autograder.formats import config
from autograder.formats.loading import AnyFormat, assignment_names, load_assignment, others
from autograder.formats.native.course import HIDDEN, PUBLIC
from autograder.formats.protocol import Job, LoadedAssignment
from autograder.gradebook import assignments
from autograder.gradebook.database import open_gradebook
from autograder.model.errors import Problem
from autograder.model.files import write_whole
from autograder.model.records import Notebook, Record, Status
from autograder.sandbox.start_options import Protection
from autograder.service.fingerprint import code_digest, fingerprint
from autograder.service.inbox.messages import Offer
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig

FOLDER = ".served"
LOOK_SECONDS = 0.5  # between looks at the course's files, and at what other commands have done
EMPTY_JOB = Job(Notebook(()), find_line=False)


class Edition(Record, frozen=True):
    offer: Offer
    loaded: AnyFormat
    public: AnyFormat | None
    stamp: str  # of the course's files when it was read


class Editions:
    """One thread calls `refresh`. Others may read `current` and `problems`, which it replaces."""

    def __init__(self, course: Path, out: Path, protection: Protection) -> None:
        self._course, self._folder, self._protection = course, out / FOLDER, protection
        self._secrets = str(course), str(out)
        self._code = code_digest()
        self._read_at = ""
        self.current: dict[str, Edition] = {}
        self.problems: dict[str, str] = {}
        # They are kept on disk, so that a restart with a broken course serves what it did before.
        for path in self._folder.glob("*.msgpack"):
            with suppress(DecodeError):
                self.current[path.stem] = msgpack.decode(path.read_bytes(), type=Edition)

    def worker_config(self, loaded: LoadedAssignment) -> WorkerConfig:
        return WorkerConfig(loaded, self._protection, self._secrets)

    def stamp(self) -> str:
        """Changes when any file of the course does."""
        return sha256(repr((self._code, sorted(self._files()))).encode()).hexdigest()

    def refresh(self, stamp: str, *, may_wait: bool = True) -> bool:
        """Reads the course if `stamp` is new, and says whether it did.

        Without `may_wait`, checks that must be tried out first are left to the next call.
        """
        if stamp == self._read_at:
            return False
        kept = {n: each for n, each in self.current.items() if (self._course / HIDDEN / n).exists()}
        kept = kept or dict(self.current)  # a course that is all gone is being replaced
        problems, names, is_whole = {}, set(kept), True
        try:
            names.update(assignment_names(self._course))
        except (OSError, Problem) as error:
            problems[""] = explain(error)
        for name in sorted(names):
            before = kept.get(name)
            try:
                if not before or before.stamp != stamp:
                    edition = self._read(name, stamp)
                    if self._has_new_checks(edition, before):
                        if not may_wait:
                            problems[name] = f"The new checks of {name} are being tried."
                            is_whole = False
                            continue
                        self._try_out(edition)
                    if may_wait and self.stamp() != stamp:
                        return False  # what was read may be half of an edit
                    kept[name] = edition
                    with suppress(OSError):  # on a full disk, it is still served
                        packed = msgpack.encode(kept[name])
                        write_whole(self._folder / f"{name}.msgpack", packed, private=True)
            except Exception as error:
                then = "Students still get the version before" if before else "It is not served"
                problems[name] = f"{name} does not load. {then}. {explain(error)}"
        self.current, self.problems, self._read_at = kept, problems, stamp if is_whole else ""
        return True

    def _read(self, name: str, stamp: str) -> Edition:
        loaded = load_assignment(self._course, name)
        public, handout = loaded.public_part(self._course), loaded.hand_out(self._course)
        outlines = (replace(each, hints={}) for each in others(self._course, loaded))
        offer = Offer(loaded.assignment, tuple(outlines), loaded.accepts_scripts, handout)
        return Edition(offer, loaded, public, stamp)  # type: ignore[arg-type]

    def _has_new_checks(self, edition: Edition, before: Edition | None) -> bool:
        with open_gradebook(self._folder.parent) as book:
            stored = assignments.fingerprint(book, edition.loaded.assignment.name)
        known = fingerprint(before.loaded) if before else stored
        return bool(known and known.checks != fingerprint(edition.loaded).checks)

    def _try_out(self, edition: Edition) -> None:
        """New checks put the class's grades out of date, so they must be seen to run first."""
        config = self.worker_config(edition.loaded)
        with closing(Worker(config)) as worker, ThreadPoolExecutor(1) as thread:
            trial = thread.submit(worker.grade, EMPTY_JOB)
            while wait([trial], LOOK_SECONDS).not_done:
                if self.stamp() != edition.stamp:  # the checks may hang, and this edit mend them
                    worker.hang_up()
        if self.stamp() == edition.stamp and (run := trial.result()).status == Status.HELD:
            raise Problem(run.staff)

    def _files(self) -> Iterator[tuple[str, int, int]]:
        paths = [*self._course.glob(config.FILE_NAME), *self._course.glob("*.py")]
        for side in (PUBLIC, HIDDEN):
            for folder, inner, names in os.walk(self._course / side, followlinks=True):
                inner[:] = [name for name in inner if not name.startswith((".", "__pycache__"))]
                paths += [Path(folder, name) for name in names]
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                yield str(path), status.st_ctime_ns, status.st_size


def explain(error: Exception) -> str:
    """For staff."""
    if isinstance(error, Problem | OSError):
        return str(error)
    return "".join(traceback.format_exception_only(error)).strip()
