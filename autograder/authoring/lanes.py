"""Shares out the notebooks of several assignments, so that few workers have to start.

A worker's start costs as much as dozens of known answers, and it runs each wrong answer once more
to recognise it. So a lane keeps to one assignment, and helps another only when none is untouched.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Self

from autograder.formats.protocol import Job
from autograder.model.records import Run
from autograder.service.workers.worker import WarmWorkers
from autograder.service.workers.worker_config import WorkerConfig

Task = Callable[[Callable[[Job], Run]], list[Run]]  # it is given a function that grades


class Batch:
    """One assignment's tasks, and the runs to come of each."""

    def __init__(self, config: WorkerConfig, tasks: Iterable[Task]) -> None:
        self.config = config
        self.waiting = deque((task, Future[list[Run]]()) for task in tasks)
        self.runs = [run for _, run in self.waiting]
        self.lanes = 0


class Lanes:
    def __init__(self, size: int, batches: Sequence[Batch]) -> None:
        """Starts on the batches in their order, with one worker at a time in each lane."""
        self._batches = batches
        self._lock = threading.Lock()
        self._workers = [WarmWorkers(1) for _ in range(size)]
        self._threads = ThreadPoolExecutor(size)
        for workers in self._workers:
            self._threads.submit(self._work, workers)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No task begins inside, so the caller has the cores."""
        with self._lock:
            yield

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            for batch in self._batches:
                batch.waiting.clear()
        for workers in self._workers:
            workers.close()
        self._threads.shutdown()

    def _work(self, workers: WarmWorkers) -> None:
        while True:
            with self._lock:
                if not (left := [each for each in self._batches if each.waiting]):
                    return
                untouched = next((each for each in left if not each.lanes), None)
                batch = untouched or max(left, key=lambda each: len(each.waiting) / each.lanes)
                batch.lanes += 1
                # Neighbours share a seed and a question, and so what a worker has worked out.
                take = batch.waiting.popleft if batch.lanes % 2 else batch.waiting.pop
            self._work_on(batch, take, partial(workers.grade, batch.config))

    def _work_on(
        self,
        batch: Batch,
        take: Callable[[], tuple[Task, Future[list[Run]]]],
        grade: Callable[[Job], Run],
    ) -> None:
        while True:
            with self._lock:
                if not batch.waiting:
                    return
                task, run = take()
            try:
                run.set_result(task(grade))
            except Exception as error:  # such as checks that do not load
                run.set_exception(error)
                with self._lock:
                    while batch.waiting:
                        take()[1].set_exception(error)
