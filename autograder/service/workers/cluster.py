"""Grades on an existing Dask cluster. Its workers run the same `Worker` as this machine would."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any, Self, TypeVar
from uuid import uuid4

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
from msgspec import msgpack
from msgspec.structs import replace

from autograder.model.errors import Problem
from autograder.model.records import Run
from autograder.sandbox.host import protection
from autograder.service.fingerprint import versions
from autograder.service.workers.jobs import Job, WorkerConfig, held
from autograder.service.workers.local import JOBS_AHEAD
from autograder.service.workers.worker import Worker

Key = TypeVar("Key")

SECONDS_TO_CONNECT = 15
SECONDS_FOR_A_WORKER = 600


class Station(WorkerPlugin):
    """Lives on each Dask worker, also those that join later, and keeps its graders warm."""

    def __init__(self, brief: WorkerConfig) -> None:
        self.name = f"autograder-{uuid4().hex}"
        self._brief = msgpack.encode(brief)
        self._versions = versions()

    def setup(self, worker: Any) -> None:
        self._graders: dict[int, Worker] = {}
        self._address = worker.address

    def teardown(self, worker: Any) -> None:
        for grader in self._graders.values():
            grader.hang_up()
            grader.close()

    def refusal(self) -> str:
        """Why this machine must not grade, if it must not."""
        for name, here in versions().items():
            if here != (wanted := self._versions.get(name)):
                return f"The worker {self._address} is refused: its {name} is {here}, not {wanted}."
        try:
            protection.choose()
        except Problem as problem:
            return f"The worker {self._address} is refused. {str(problem).split(', or pass')[0]}."
        return ""

    def grade(self, job: Job) -> Run:
        thread = threading.get_ident()
        if thread not in self._graders:
            if refusal := self.refusal():
                raise Problem(refusal)
            brief = msgpack.decode(self._brief, type=WorkerConfig)
            self._graders[thread] = Worker(replace(brief, protection=protection.choose()))
        return self._graders[thread].grade(job)


class ClusterPool:
    def __init__(self, brief: WorkerConfig, address: str) -> None:
        self._station = Station(brief)
        try:
            self._client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise Problem(f"No Dask scheduler could be reached at {address}: {error}") from error

    def __enter__(self) -> Self:
        try:
            self._client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
            self._client.register_plugin(self._station)
            refusals = self._client.run(_refusal, self._station.name).values()
        except Exception as error:
            self._client.close()
            raise Problem(
                f"The cluster cannot grade: {error}. Its workers need this same installation."
            ) from error
        if any(refusals):
            self.__exit__()
            raise Problem("\n".join(filter(None, refusals)))
        return self

    def __exit__(self, *_: object) -> None:
        if self._client.status == "running":
            self._client.unregister_worker_plugin(self._station.name)
        self._client.close()

    def grade(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[tuple[Key, Run]]:
        waiting = iter(jobs)
        keys: dict[Any, Key] = {}
        finished = as_completed(loop=self._client.loop)
        while True:
            threads = max(1, sum(self._client.nthreads().values()))
            for key, job in islice(waiting, max(0, JOBS_AHEAD * threads - len(keys))):
                task = self._client.submit(
                    _grade, self._station.name, msgpack.encode(job), pure=False
                )
                keys[task] = key
                finished.add(task)
            if not keys:
                return
            for task in finished.next_batch():
                yield keys.pop(task), _result(task)


def _result(task: Any) -> Run:
    try:
        return msgpack.decode(task.result(), type=Run)
    except KilledWorker:
        return held("Every Dask worker that took this notebook died.")
    except CancelledError as error:
        raise Problem("The Dask scheduler went away. Finished results are kept.") from error


def _refusal(station: str, dask_worker: Any) -> str:
    return str(dask_worker.plugins[station].refusal())


def _grade(station: str, job: bytes) -> bytes:
    plugin: Any = get_worker().plugins[station]
    return msgpack.encode(plugin.grade(msgpack.decode(job, type=Job)))
