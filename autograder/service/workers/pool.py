"""Workers that stay warm, and take jobs for any assignment from any thread."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import NamedTuple, Self, TypeVar

from autograder.formats.protocol import Job
from autograder.model.errors import WrongCall
from autograder.model.records import Run
from autograder.service.workers.capacity import default_size
from autograder.service.workers.worker import WarmWorkers
from autograder.service.workers.worker_config import WorkerConfig

Key = TypeVar("Key")

JOBS_AHEAD = 6  # for each worker
MOST_OVERTAKEN = 32  # times that the oldest job gives way to one whose worker is warm


def open_pool(size: int | None = None, scheduler: str | None = None) -> "Pool":
    """A pool on this machine, or on the Dask cluster at `scheduler`, which sets its own size."""
    if not scheduler:
        return LocalPool(size or default_size())
    try:
        from autograder.service.workers.cluster import ClusterPool
    except ModuleNotFoundError as error:
        raise WrongCall("--scheduler needs Dask: pip install distributed") from error
    return ClusterPool(scheduler)


class Pool(ABC):
    @property
    @abstractmethod
    def size(self) -> int:
        """How many notebooks it grades at once."""

    @abstractmethod
    def submit(self, config: WorkerConfig, job: Job) -> Future[Run]:
        """The future raises Problem if the assignment does not load or the sandbox not start."""

    @abstractmethod
    def close(self) -> None:
        """Ends the workers. No unfinished job gives a run."""

    def grade(
        self, config: WorkerConfig, jobs: Iterable[tuple[Key, Job]]
    ) -> Iterator[tuple[Key, Run]]:
        """Results as they come. Jobs are drawn only a little ahead, so memory stays flat."""
        waiting = iter(jobs)
        running: dict[Future[Run], Key] = {}

        def top_up() -> None:
            for key, job in islice(waiting, max(0, JOBS_AHEAD * self.size - len(running))):
                running[self.submit(config, job)] = key

        def results() -> Iterator[tuple[Key, Run]]:
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
                top_up()

        top_up()  # now, so that the workers start while the caller gets ready
        return results()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Waiting(NamedTuple):
    config: WorkerConfig
    job: Job
    future: Future[Run]


class LocalPool(Pool):
    def __init__(self, size: int) -> None:
        self._workers = WarmWorkers(size)
        self._threads = ThreadPoolExecutor(size)
        self._lock = threading.Lock()
        self._waiting = deque[_Waiting]()
        self._overtaken = 0

    @property
    def size(self) -> int:
        return self._workers.size

    def submit(self, config: WorkerConfig, job: Job) -> Future[Run]:
        future = Future[Run]()
        with self._lock:
            self._threads.submit(self._grade_next)
            self._waiting.append(_Waiting(config, job, future))
        return future

    def close(self) -> None:
        with self._lock:
            self._threads.shutdown(wait=False)
            waiting = list(self._waiting)
        for each in waiting:
            each.future.cancel()
        self._workers.close()
        self._threads.shutdown()

    def _grade_next(self) -> None:
        config, job, future = self._next()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(self._workers.grade(config, job))
            except Exception as error:
                future.set_exception(error)

    def _next(self) -> _Waiting:
        """The oldest job, unless it would put out a warm worker that a later job can use."""
        with self._lock:
            near = enumerate(islice(self._waiting, MOST_OVERTAKEN - self._overtaken))
            place = next((i for i, each in near if self._workers.has_room_for(each.config)), 0)
            self._overtaken = self._overtaken + 1 if place else 0
            chosen = self._waiting[place]
            del self._waiting[place]
            return chosen
