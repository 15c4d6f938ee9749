"""Shares workers among students, so that neither many notebooks nor slow ones hold up the rest.

Students take turns, with one notebook running each. A notebook that takes far longer than its
classmates' gives up its place and runs on in a spare one. If those are all taken, it is stopped,
and begins again when one is free. So a slow notebook still gets its whole limit.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from autograder.formats.protocol import Job
from autograder.model.records import Run
from autograder.service.workers.worker import WarmWorkers, Worker
from autograder.service.workers.worker_config import WorkerConfig

TIMES_USUAL = 3
FEWEST_TIMED, MOST_TIMED = 5, 25  # students whose times say what is usual

Grade = Callable[[Job], Run]


class Task(NamedTuple):
    owner: Hashable
    since: float  # the smallest goes first, and a finished turn sets it to the clock
    config: WorkerConfig
    work: Callable[[Grade], None]  # called on a thread of its own


class MadeWay(BaseException):
    """The notebook was stopped for others' sake, and has no run."""


@dataclass
class _Running:
    task: Task
    is_slow: bool
    began: float | None = None  # None while its worker starts
    worker: Worker | None = None
    is_stopped: bool = False


class Lane:
    def __init__(
        self, places: int, spare: int, warm: int, patience: float, wake: Callable[[], None]
    ) -> None:
        """No notebook is slow before `patience` seconds."""
        self.places, self._spare, self._patience, self._wake = places, spare, patience, wake
        self._workers = WarmWorkers(max(places + spare, warm))
        self._lock = threading.Lock()
        self._running: dict[Hashable, _Running] = {}  # by owner
        self._last_turn: dict[Hashable, float] = {}
        self._made_way: set[Hashable] = set()  # owners
        self._seconds = defaultdict[str, dict[Hashable, float]](dict)

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def busy(self) -> int:
        """How many of the ordinary places are taken."""
        with self._lock:
            return sum(not each.is_slow for each in self._running.values())

    def fill(self, waiting: Callable[[], Iterable[Task]], lent: int = 0) -> None:
        """Starts what there is room for, leaving `lent` places empty."""
        # Under the lock, so that a task that has just ended is not taken for one that waits.
        with self._lock:
            in_the_way = self._move_slow_ones()
            room = {False: self.places - lent, True: self._spare if self._made_way else 0}
            if not in_the_way and all(self._taken(is_slow) >= room[is_slow] for is_slow in room):
                return
            turns: dict[Hashable, Task] = {}
            for task in sorted(waiting(), key=self._turn):
                if task.owner not in self._running:
                    turns.setdefault(task.owner, task)
            for each in in_the_way[: len(turns.keys() - self._made_way)]:
                assert each.worker
                each.is_stopped = True
                self._made_way.add(each.task.owner)
                each.worker.hang_up()
            for owner, task in turns.items():
                is_slow = owner in self._made_way
                if self._taken(is_slow) < room[is_slow]:
                    self._running[owner] = running = _Running(task, is_slow)
                    threading.Thread(target=self._run, args=(running,), daemon=True).start()

    def end_idle(self, name: str) -> None:
        self._workers.end_idle(name)

    def _turn(self, task: Task) -> tuple[float, float]:
        return max(task.since, self._last_turn.get(task.owner, 0)), task.since

    def _taken(self, is_slow: bool) -> int:
        return sum(each.is_slow == is_slow for each in self._running.values())

    def _move_slow_ones(self) -> list[_Running]:
        """Gives those for which there was no spare place."""
        left = []
        for each in self._running.values():
            if each.is_slow or each.is_stopped or not (each.began and each.worker):
                continue
            times = self._seconds[each.task.config.name].values()
            usual = median(times) if len(times) >= FEWEST_TIMED else 0
            if time.monotonic() - each.began > max(self._patience, TIMES_USUAL * usual):
                each.is_slow = self._taken(is_slow=True) < self._spare
                left += [] if each.is_slow else [each]
        return left

    def _run(self, running: _Running) -> None:
        task = running.task

        def begin(worker: Worker) -> None:
            running.worker, running.began = worker, time.monotonic()

        def end() -> None:
            with self._lock:
                running.worker = None

        def grade(job: Job) -> Run:
            run = self._workers.grade(task.config, job, begin, end)
            with self._lock:
                if running.is_stopped:
                    raise MadeWay
                self._made_way.discard(task.owner)
                stopped = (cell.error and cell.error.kind == "Stopped" for cell in run.cells)
                if running.began and job.notebook.cells and not any(stopped):
                    times = self._seconds[task.config.name]
                    times[task.owner] = time.monotonic() - running.began
                    if len(times) > MOST_TIMED:
                        del times[next(iter(times))]
            return run

        try:
            task.work(grade)
        except MadeWay:
            pass
        finally:
            with self._lock:
                del self._running[task.owner]
                self._last_turn[task.owner] = time.time()
            self._wake()
