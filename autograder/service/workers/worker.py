"""The grader's handle on one worker process."""

import os
import socket
from contextlib import suppress

from autograder.model.errors import Problem
from autograder.model.records import Run
from autograder.sandbox.host.warm_parent import start_module
from autograder.service.workers.jobs import Job, WorkerConfig, held


class Worker:
    def __init__(self, brief: WorkerConfig) -> None:
        self._brief = brief
        self._closed = False
        self._start()

    def grade(self, job: Job) -> Run:
        """Raises Problem if the assignment does not load, or the sandbox does not start."""
        fault = "The worker process ended while it graded this notebook."
        for _ in range(2):
            with suppress(EOFError):
                if isinstance(answer := self._ask(job), Run):
                    return answer
                fault = answer
            if self._closed:
                break
            # Whatever went wrong may have left it in a bad state.
            self._stop()
            self._start()
        return held(fault)

    def hang_up(self) -> None:
        """Safe from another thread. The worker cleans up and ends, and `grade` returns."""
        self._closed = True
        with suppress(OSError):
            self._channel.connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _start(self) -> None:
        self._process, self._channel = start_module(
            "autograder.service.workers.process", dict(os.environ)
        )
        self._briefed = False

    def _stop(self) -> None:
        self._channel.close()
        self._process.wait()

    def _ask(self, job: Job) -> Run | str:
        if not self._briefed:
            self._channel.send(self._brief)
            if problem := self._channel.receive(str | None):
                raise Problem(problem)
            self._briefed = True
        self._channel.send(job)
        answer: Run | str = self._channel.receive(Run | str)
        return answer
