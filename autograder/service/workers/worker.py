"""The grader's handles on its worker processes."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from msgspec import Raw

from autograder.formats.protocol import Job
from autograder.model.errors import Problem
from autograder.model.records import Run
from autograder.service.workers.starting import start_worker
from autograder.service.workers.worker_config import WorkerConfig, held

POOL_CLOSED = "The workers were stopped before this notebook was graded."


class Worker:
    """One worker process, which is started again after a fault."""

    def __init__(self, config: WorkerConfig) -> None:
        self.config = config
        self._closed = False
        self._start()

    def grade(self, job: Job, begin: Callable[["Worker"], None] | None = None) -> Run:
        """Raises Problem if the assignment does not load, or the sandbox does not start."""
        fault = "The worker process ended while it graded this notebook."
        for _ in range(2):
            with suppress(EOFError):
                if isinstance(answer := self._ask(job, begin), Run):
                    return answer
                fault = answer
            if self._closed:
                break
            # Whatever went wrong may have left it in a bad state.
            self._stop()
            self._start()
            if self._closed:  # `hang_up` may have met the old channel
                break
        return held(fault)

    @property
    def is_closed(self) -> bool:
        return self._closed

    def hang_up(self) -> None:
        """Safe from another thread. The worker cleans up and ends, and `grade` returns."""
        self._closed = True
        with suppress(OSError):
            self._channel.connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _start(self) -> None:
        self._process, self._channel = start_worker(self.config.has_plots)
        self._configured = False

    def _stop(self) -> None:
        self._channel.close()
        self._process.wait()

    def _ask(self, job: Job, begin: Callable[["Worker"], None] | None) -> Run | str:
        if not self._configured:
            self._channel.send(self.config.is_worth_warming_plots(job))
            self._channel.send(Raw(self.config.packed))
            self._channel.send(self.config.seed_key)
            if problem := self._channel.receive(str | None):
                raise Problem(problem)
            self._configured = True
        if begin:
            begin(self)
        self._channel.send(job)
        answer: Run | str = self._channel.receive(Run | str)
        return answer


class WarmWorkers:
    """At most `size` workers, for at most `size` threads at once.

    A worker never changes its assignment, since checks and solutions leave their modules behind
    in it. It is ended, and a new one takes its place.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._changed = threading.Condition()
        self._idle: list[Worker] = []  # the longest idle first
        self._busy: set[Worker] = set()
        self._closed = False

    def grade(
        self,
        config: WorkerConfig,
        job: Job,
        begin: Callable[[Worker], None] | None = None,
        end: Callable[[], None] | None = None,
    ) -> Run:
        """`begin` is given the worker once that is ready, and may hang it up until `end`."""
        worker, run = self._take(config), None
        try:
            run = worker.grade(job, begin)
        finally:
            if end:
                end()
            with self._changed:
                self._busy.remove(worker)
                self._changed.notify_all()
                if run is None or self._closed or worker.is_closed:
                    worker.close()
                else:
                    self._idle.append(worker)
        if self._closed:
            raise Problem(POOL_CLOSED)  # a run that was cut short must not be stored as held
        return run

    def has_room_for(self, config: WorkerConfig) -> bool:
        """Whether a job could start without putting out another assignment's worker."""
        with self._changed:
            is_full = len(self._idle) + len(self._busy) >= self.size
            return not is_full or any(each.config.name == config.name for each in self._idle)

    def end_idle(self, name: str) -> None:
        with self._changed:
            for each in [each for each in self._idle if each.config.name == name]:
                self._idle.remove(each)
                each.close()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for worker in (*self._idle, *self._busy):
                worker.hang_up()
            while self._idle:
                self._idle.pop().close()
            self._changed.wait_for(lambda: not self._busy)

    def _take(self, config: WorkerConfig) -> Worker:
        with self._changed:
            if self._closed:
                raise Problem(POOL_CLOSED)
            for each in list(self._idle):
                if each.config.name == config.name and not each.config.is_same_as(config):
                    self._idle.remove(each)
                    each.close()
            if warm := [each for each in self._idle if each.config.name == config.name]:
                self._idle.remove(worker := warm[-1])
            else:
                if self._idle and len(self._idle) + len(self._busy) >= self.size:
                    self._idle.pop(0).close()
                worker = Worker(config)
            self._busy.add(worker)
            return worker
