"""Grades on this machine, with as many workers as it has room for."""

import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from types import TracebackType
from typing import Self, TypeVar

import psutil

from autograder.model.limits import MB
from autograder.model.records import Run
from autograder.service.workers.jobs import Job, WorkerConfig
from autograder.service.workers.worker import Worker

Key = TypeVar("Key")

JOBS_AHEAD = 6  # for each worker
WORKER_MB = 1024  # a worker, and an ordinary notebook in it
CGROUPS = Path("/sys/fs/cgroup")


class LocalPool:
    def __init__(self, brief: WorkerConfig, size: int) -> None:
        self._workers = [Worker(brief) for _ in range(size)]
        self._idle = SimpleQueue[Worker]()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(size)

    def grade(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[tuple[Key, Run]]:
        """Results as they come. Jobs are drawn only a little ahead, so memory stays flat."""
        waiting = iter(jobs)
        running: dict[Future[Run], Key] = {}

        def top_up() -> None:
            for key, job in islice(waiting, JOBS_AHEAD * len(self._workers) - len(running)):
                running[self._threads.submit(self._grade, job)] = key

        def results() -> Iterator[tuple[Key, Run]]:
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
                top_up()

        top_up()  # now, so that the workers start while the caller gets ready
        return results()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        for worker in self._workers:
            worker.hang_up()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def _grade(self, job: Job) -> Run:
        worker = self._idle.get()
        try:
            return worker.grade(job)
        finally:
            self._idle.put(worker)


def default_size(cgroups: Path = CGROUPS, membership: Path = Path("/proc/self/cgroup")) -> int:
    """One worker for each core that we may use, as far as the memory that we may use goes."""
    cores: list[float] = [len(os.sched_getaffinity(0))]
    memory: list[float] = [psutil.virtual_memory().available]
    for folder in _control_groups(cgroups, membership):
        quota = _numbers(folder / "cpu.max")
        quota += _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        if len(quota) == 2:
            cores.append(math.ceil(quota[0] / quota[1]))
        memory += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
    return max(1, int(min(*cores, min(memory) // (WORKER_MB * MB))))


def _control_groups(cgroups: Path, membership: Path) -> Iterator[Path]:
    """Ours and those above it, as a limit may be set on any: Slurm sets it on the job."""
    with suppress(OSError):
        for line in membership.read_text("utf-8").splitlines():
            _, controllers, path = line.split(":", 2)
            for group in (Path(path), *Path(path).parents):
                yield cgroups / controllers / group.relative_to("/")


def _numbers(path: Path) -> list[int]:
    """No limit is written as "max" or -1."""
    with suppress(OSError):
        return [int(word) for word in path.read_text("utf-8").split() if word.isdigit()]
    return []
