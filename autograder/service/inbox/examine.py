"""Finds the work in an upload, outside the gradebook's lock.

A small zip can hold minutes of reading and gigabytes of syntax trees. So all but a light upload
is read by a process of its own, which is this module run as a program.
"""

import os
import socket
from collections.abc import Callable
from contextlib import closing, suppress

from autograder.intake.choose_notebook import Work, choose_work
from autograder.intake.fit import Fit, Judge
from autograder.intake.sources import open_zip
from autograder.intake.uploads import as_file
from autograder.model.errors import Problem
from autograder.model.limits import MAX_FILES, MB
from autograder.model.records import Notebook
from autograder.notebooks.reader import Unreadable
from autograder.sandbox.channel import Channel
from autograder.sandbox.host.interpreters import start_module
from autograder.service.inbox.messages import Offer

LIGHT_BYTES = 8 * MB  # unpacked
LIGHT_CODE = 200_000  # characters, counted each time that they are judged
ZIP_ENTRY = b"PK\1\2"


Examine = Callable[[Offer, dict[str, bytes]], Work]


class Heavy(BaseException):
    """The upload would take too long to read here. That is no fault, so no guard may catch it."""


class _HastyJudge(Judge):
    _judged = 0

    def fit(self, notebook: Notebook) -> Fit:
        self._judged += sum(len(cell.source) for cell in notebook.cells if cell.kind == "code")
        if self._judged > LIGHT_CODE:
            raise Heavy
        return super().fit(notebook)


def quickly(offer: Offer, files: dict[str, bytes]) -> Work:
    """Raises Heavy."""
    size = sum(map(len, files.values()))
    for path, content in files.items():
        if (file := as_file(path, content)).is_zip:
            if size > LIGHT_BYTES or content.count(ZIP_ENTRY) > MAX_FILES:
                raise Heavy
            with suppress(Unreadable), open_zip(file) as members:
                if any(member.is_zip for member in members):
                    raise Heavy
                size += sum(member.size for member in members)
    if size > LIGHT_BYTES:
        raise Heavy
    return _examine(offer, files, _HastyJudge(offer.assignment, offer.others))


def apart(offer: Offer, files: dict[str, bytes]) -> Work:
    process, channel = start_module(__name__, dict(os.environ))
    with process, closing(channel):
        try:
            channel.send((offer, files))
            work: Work = channel.receive(Work)
        except EOFError:
            raise Problem("The process that read it ended without an answer.") from None
    return work


def _examine(offer: Offer, files: dict[str, bytes], judge: Judge) -> Work:
    given = [as_file(*each) for each in files.items()]
    return choose_work(given, judge, scripts=offer.accepts_scripts)


def _main() -> None:
    os.nice(10)
    channel = Channel(socket.socket(fileno=os.dup(0)))
    with suppress(EOFError):
        offer, files = channel.receive(tuple[Offer, dict[str, bytes]])
        channel.send(_examine(offer, files, Judge(offer.assignment, offer.others)))


if __name__ == "__main__":
    _main()
