"""Shares the questions out among processes, since an edit may crash the one that runs it."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import PurePath
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Event
from typing import NamedTuple

from msgspec import msgpack

from autograder.authoring.weak_checks.messages import Task, WeakSpot
from autograder.formats.native.course import NativeAssignment
from autograder.formats.otter.private_api import student_lines
from autograder.model.records import Question
from autograder.sandbox.host.interpreters import start_module

MOST_CRASHES = 3  # in one question
QUESTIONS_A_PROCESS = 4  # with fewer, its start takes longer than its work


class Advice(NamedTuple):
    spots: list[WeakSpot]  # the likeliest first
    unfinished: list[str]  # questions whose search was given up


def find_weak_checks(loaded: NativeAssignment, processes: int) -> Advice:
    """Leaves out the questions of included assignments, which are searched under their own name."""
    included = set(loaded.master.parts) - {loaded.assignment.name}
    own = {
        step.question
        for step in loaded.master.steps
        if step.is_answer and PurePath(step.place).parent.name not in included
    }
    questions = [q for q in loaded.assignment.questions if q.id in own and not (q.manual or q.plot)]
    waiting, stopped, advice = SimpleQueue[Task](), Event(), Advice([], [])
    for question in questions:
        waiting.put(Task(question.id, _students_lines(question)))

    def work(_: int) -> None:
        while not waiting.empty() and not stopped.is_set():
            with TemporaryDirectory(prefix="autograder-") as folder:
                use_process(folder)

    crashes = dict.fromkeys(own, 0)

    def use_process(folder: str) -> None:
        """Until no question is left or it dies. Then the search goes on after the fatal edit."""
        try:
            task = waiting.get_nowait()
        except Empty:
            return
        process, channel = start_module(f"{__package__}.process", dict(os.environ), folder)
        try:
            channel.send(msgpack.encode(loaded))
            channel.send(task)
            while not stopped.is_set():
                match channel.receive(int | WeakSpot | None):
                    case int(number):
                        task = Task(task.question, task.lines, number + 1)
                    case WeakSpot() as spot:
                        advice.spots.append(spot)
                        task = Task(task.question, task.lines - {spot.line}, task.start)
                    case None:
                        channel.send(task := waiting.get_nowait())
        except Empty:
            pass
        except EOFError:
            crashes[task.question] += 1
            if task.start and crashes[task.question] < MOST_CRASHES:
                waiting.put(task)
            else:
                advice.unfinished.append(task.question)
        finally:
            channel.close()
            with suppress(ProcessLookupError):
                process.kill()
            process.wait()

    count = max(1, min(processes, len(questions) // QUESTIONS_A_PROCESS))
    with ThreadPoolExecutor(count) as threads:
        try:
            list(threads.map(work, range(count)))
        finally:
            stopped.set()
    order = [question.id for question in questions]
    advice.spots.sort(key=lambda spot: (spot.rank, order.index(spot.question), spot.line))
    advice.unfinished.sort(key=order.index)
    return advice


def _students_lines(question: Question) -> frozenset[int]:
    """The numbers of the lines that students write. Nobody slips in a line that is given."""
    lines = question.solution.split("\n")
    given = set(student_lines(lines))
    return frozenset(number for number, line in enumerate(lines, start=1) if line not in given)
