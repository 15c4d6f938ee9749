"""Grades on an existing Dask cluster. Each of its workers keeps the same `WarmWorkers`."""

import threading
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from msgspec import msgpack

from autograder.formats.protocol import Job
from autograder.model.errors import Problem
from autograder.model.records import Run
from autograder.sandbox.host import protection
from autograder.service.fingerprint import versions
from autograder.service.workers.pool import Pool
from autograder.service.workers.worker import POOL_CLOSED, WarmWorkers
from autograder.service.workers.worker_config import WorkerConfig, held

SECONDS_TO_CONNECT = 15
SECONDS_FOR_A_WORKER = 600
SCHEDULER_GONE = "The Dask scheduler went away. Finished results are kept."


class WorkersPlugin(WorkerPlugin):
    """Lives on each Dask worker, also those that join later, and keeps its graders warm."""

    def __init__(self) -> None:
        self.name = f"autograder-{uuid4().hex}"
        self._versions = versions()

    def setup(self, worker: Any) -> None:
        self._workers = WarmWorkers(worker.state.nthreads)
        self._address = worker.address
        self._accepted = False

    def teardown(self, worker: Any) -> None:
        self._workers.close()

    def refusal(self) -> str:
        """Why this machine must not grade, if it must not."""
        for name, here in versions().items():
            if here != (wanted := self._versions.get(name)):
                return f"The worker {self._address} is refused: its {name} is {here}, not {wanted}."
        try:
            self._protection = protection.choose()
        except Problem as problem:
            return f"The worker {self._address} is refused. {str(problem).split(', or pass')[0]}."
        self._accepted = True
        return ""

    def grade(self, plugin: "ConfigPlugin", job: Job) -> Run:
        if not self._accepted and (refusal := self.refusal()):
            raise Problem(refusal)
        if plugin.config is None:
            sent = WorkerConfig.from_packed(plugin.packed)
            plugin.config = replace(sent, protection=self._protection)
        return self._workers.grade(plugin.config, job)


class ConfigPlugin(WorkerPlugin):
    """Brings an assignment to each Dask worker once, so that no job has to carry it."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self.config: WorkerConfig | None = None  # with the protection that this machine gives


class ClusterPool(Pool):
    def __init__(self, address: str) -> None:
        self._plugin = WorkersPlugin()
        self._lock = threading.Lock()
        self._sent: dict[str, str] = {}  # each config's plugin, and its assignment's name
        self._tasks: dict[Any, tuple[str, Future[Run]]] = {}  # with the config's plugin
        try:
            self._client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise Problem(f"No Dask scheduler could be reached at {address}: {error}") from error
        try:
            self._client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
            self._client.register_plugin(self._plugin)
            refusals = self._client.run(_refusal, self._plugin.name).values()
        except Exception as error:
            self._client.close()
            raise Problem(
                f"The cluster cannot grade: {error}. Its workers need this same installation."
            ) from error
        if any(refusals):
            self.close()
            raise Problem("\n".join(filter(None, refusals)))

    @property
    def size(self) -> int:
        self._need_scheduler()
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, config: WorkerConfig, job: Job) -> Future[Run]:
        self._need_scheduler()
        future = Future[Run]()
        future.set_running_or_notify_cancel()
        with self._lock:
            sent = self._send(config)
            task = self._client.submit(
                _grade, self._plugin.name, sent, msgpack.encode(job), pure=False
            )
            self._tasks[task] = sent, future
        task.add_done_callback(self._finish)
        return future

    def close(self) -> None:
        with self._lock:
            unfinished, self._tasks = self._tasks, {}
        for _, future in unfinished.values():
            future.set_exception(Problem(POOL_CLOSED))
        if self._client.status == "running":
            for name in (self._plugin.name, *self._sent):
                self._client.unregister_worker_plugin(name)
        self._client.close()

    def _need_scheduler(self) -> None:
        if self._client.status != "running":
            raise Problem(SCHEDULER_GONE)

    def _send(self, config: WorkerConfig) -> str:
        """Gives the config's plugin. A new one replaces the earlier versions that no job needs."""
        plugin = f"{self._plugin.name}-{config.digest}"
        if plugin not in self._sent:
            needed = {sent for sent, _ in self._tasks.values()}
            for old in {each for each, name in self._sent.items() if name == config.name} - needed:
                self._client.unregister_worker_plugin(old)
                del self._sent[old]
            self._client.register_plugin(ConfigPlugin(config.packed), name=plugin)
            self._sent[plugin] = config.name
        return plugin

    def _finish(self, task: Any) -> None:
        with self._lock:
            if task not in self._tasks:
                return
            _, future = self._tasks.pop(task)
        try:
            future.set_result(msgpack.decode(task.result(), type=Run))
        except KilledWorker:
            future.set_result(held("Every Dask worker that took this notebook died."))
        except CancelledError:
            future.set_exception(Problem(SCHEDULER_GONE))
        except Exception as error:
            future.set_exception(error)


def _refusal(workers: str, dask_worker: Any) -> str:
    return str(dask_worker.plugins[workers].refusal())


def _grade(workers: str, config: str, job: bytes) -> bytes:
    plugins: Any = get_worker().plugins
    return msgpack.encode(plugins[workers].grade(plugins[config], msgpack.decode(job, type=Job)))
