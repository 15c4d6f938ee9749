"""A process that tries edits. They are of the author's own code, so it has no sandbox."""

import os
import resource
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from msgspec import msgpack

from autograder.authoring.weak_checks.messages import Task
from autograder.authoring.weak_checks.search import Search
from autograder.checks.suite import Suite
from autograder.formats.native.course import NativeAssignment
from autograder.formats.native.native_grader import with_grader
from autograder.grading.reference import Reference
from autograder.sandbox.channel import Channel


def main() -> None:
    """Answers a task with each edit's number as it starts, each weak spot, and at last None."""
    channel = Channel(socket.socket(fileno=os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # or an `input()` would read the channel
    loaded = msgpack.decode(channel.receive(bytes), type=NativeAssignment)
    questions = {question.id: question for question in loaded.assignment.questions}

    def serve(suite: Suite, reference: Reference) -> None:
        while True:
            task = channel.receive(Task)
            _end_after(loaded.limits.notebook_seconds)
            search = Search(questions[task.question], suite, reference, loaded.seed)
            lines = set(task.lines)
            for number, edit in enumerate(search.edits()):
                if number >= task.start and edit.line in lines:
                    channel.send(number)
                    _end_after(loaded.limits.cell_seconds)
                    with _memory_capped():
                        spot = search.weak_spot(edit)
                    if spot:
                        lines.remove(edit.line)
                        channel.send(spot)
            channel.send(None)

    with_grader(loaded, Path(sys.argv[1]), lambda grader: serve(*grader.answer_key))


def _end_after(seconds: float) -> None:
    """For what counts no steps, such as `9**9**9`. Only a signal's own action can end that."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, 10 * seconds)


@contextmanager
def _memory_capped() -> Iterator[None]:
    """An edit such as `n**2` for `n` fails at once. It may add as much as was ever in use."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    most_used = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    with suppress(ValueError):  # the limit is lower already
        cap = psutil.Process().memory_info().vms + most_used
        resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


if __name__ == "__main__":
    with suppress(EOFError):
        main()
