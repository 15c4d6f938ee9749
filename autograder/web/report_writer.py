"""Rewriting the reports after each change, without keeping a TA waiting for a whole class."""

import multiprocessing
import signal
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from autograder.gradebook import assignments
from autograder.gradebook.changes import Edit
from autograder.gradebook.database import Gradebook, open_gradebook
from autograder.reports.publish import catch_up, publish
from autograder.service.editing import publish_edit

WHILE_YOU_WAIT = 50  # students


class ReportWriter:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.failed: set[str] = set()
        self._queue = ThreadPoolExecutor(1)
        self._latest: dict[str, Future[None]] = {}

    def refresh(self, book: Gradebook, assignment: str, edit: Edit | None = None) -> None:
        """On return no file is out of date, though after a large change some are yet to come.

        With an edit, only its students are scored again.
        """
        if edit is None or assignment in self.failed:
            written = publish(book, self.out, assignment, at_most=WHILE_YOU_WAIT)
        else:
            written = publish_edit(book, self.out, assignment, edit, at_most=WHILE_YOU_WAIT)
        self._see_to_rest(assignment, written)

    def start(self, book: Gradebook) -> None:
        """Makes up for whatever an earlier command left unwritten."""
        names = assignments.names(book)
        for name in names:
            written = catch_up(book, self.out, name, WHILE_YOU_WAIT, is_last=name == names[-1])
            self._see_to_rest(name, written)

    def refresh_changed(self, book: Gradebook, assignment: str) -> None:
        """Scores only those whose rows are out of date."""
        self.refresh(book, assignment, Edit("", ""))

    @property
    def busy(self) -> bool:
        return not all(job.done() for job in list(self._latest.values()))

    def finish(self) -> None:
        self._queue.shutdown()

    def _see_to_rest(self, assignment: str, written: bool) -> None:
        if written:
            self.failed.discard(assignment)
            return
        if waiting := self._latest.get(assignment):
            waiting.cancel()
        self._latest[assignment] = self._queue.submit(self._write_apart, assignment)

    def _write_apart(self, assignment: str) -> None:
        # In a thread, this would hold the interpreter's lock and slow every page.
        spawn = multiprocessing.get_context("spawn")
        process = spawn.Process(target=_publish_all, args=(self.out, assignment))
        process.start()
        process.join()
        (self.failed.add if process.exitcode else self.failed.discard)(assignment)


def _publish_all(out: Path, assignment: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C stops the server, which waits for this
    with open_gradebook(out) as book:
        catch_up(book, out, assignment)
