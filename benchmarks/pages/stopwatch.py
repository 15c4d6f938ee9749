"""Times commands, and the requests that a browser would make."""

import cProfile
import html
import re
import resource
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import psutil
from flask import Flask, request
from werkzeug.test import TestResponse

AUTOGRADER = (sys.executable, "-m", "autograder")
RESTING = 0.04  # of a core
PATIENCE = 60  # seconds


class Cost(NamedTuple):
    wall: float
    cpu: float  # of this thread, and of the processes that ended meanwhile
    statements: int  # of SQL, in this process


class Stopwatch:
    def __init__(self, course: Path, out: Path, profiles: Path | None) -> None:
        self.course, self.out, self.profiles = course, out, profiles
        self.costs: dict[str, Cost] = {}
        self.timed: set[tuple[str, str]] = set()  # endpoint and method
        self._statements, self._running = 0, False

    @contextmanager
    def counting_sql(self) -> Iterator[None]:
        watch = self

        class Counting(sqlite3.Connection):
            def execute(self, *arguments):
                watch._statements += 1
                return super().execute(*arguments)

        connect = sqlite3.connect
        with patch("sqlite3.connect", lambda *a, **k: connect(*a, factory=Counting, **k)):
            yield

    def follow(self, app: Flask) -> None:
        @app.after_request
        def note(response):
            if self._running:
                self.timed.add((request.endpoint, request.method))
            return response

    @contextmanager
    def __call__(self, label: str) -> Iterator[None]:
        assert label not in self.costs, label
        self._statements, self._running = 0, True
        profile = cProfile.Profile(time.thread_time)
        began, used = time.perf_counter(), _cpu()
        if self.profiles:
            profile.enable()
        yield
        profile.disable()
        self.costs[label] = Cost(time.perf_counter() - began, _cpu() - used, self._statements)
        self._running = False
        if self.profiles:
            self.profiles.mkdir(parents=True, exist_ok=True)
            profile.dump_stats(self.profiles / re.sub(r"\W+", "_", label))

    def command(self, label: str, *arguments: object, says: str = "") -> None:
        """It must succeed, or else end with the complaint that it `says`."""
        command = [*AUTOGRADER, *arguments, "--out", self.out]
        with self(label):
            done = subprocess.run(command, cwd=self.course, capture_output=True, text=True)
        assert says in done.stderr if says else not done.returncode, done.stdout + done.stderr

    def queue(self, label: str, is_done: Callable[[], bool] = lambda: True) -> None:
        """Waits until the server's other processes rest, so that they hold up no later row.

        `is_done` tells the end of the work from a pause before it.
        """
        began, first = time.perf_counter(), _cpu_of_others()
        while not is_done():
            assert time.perf_counter() - began < PATIENCE, label
            time.sleep(0.1)
        before, used, ended = -1.0, first, began
        while used - before > RESTING:
            before, ended = used, time.perf_counter()
            time.sleep(1)
            used = _cpu_of_others()
        self.costs[label] = Cost(ended - began, used - first, 0)

    def server(self, name: str) -> None:
        with self(f"`{name}`, start and stop"):
            command = [*AUTOGRADER, name, "--port", "0", "--out", self.out]
            with subprocess.Popen(command, cwd=self.course, stdout=subprocess.PIPE) as server:
                listens = any(b"Ctrl-C" in line for line in server.stdout)
                server.terminate()
        assert listens, name


def _cpu() -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.thread_time() + ended.ru_utime + ended.ru_stime


def _cpu_of_others() -> float:
    used = 0.0
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            used += sum(child.cpu_times()[:2])
    return used


class Browser:
    """A form's time includes the page that it leads to."""

    def __init__(self, app: Flask, watch: Stopwatch, key: str = "") -> None:
        self.client, self.watch, self.token = app.test_client(), watch, {}
        self.bearer = {"Authorization": f"Bearer {key}"}
        if key:
            self.client.get(f"/sign-in?token={key}")
            self.token = {"csrf": found('"csrf" value="(.*?)"', self.client.get("/nowhere"))}

    def get(self, address: str, label: str = "", **how: object) -> TestResponse:
        return self._open(label, address, "GET", **how)

    def post(self, address: str, label: str = "", **fields: object) -> TestResponse:
        return self._open(label, address, "POST", data=self.token | fields)

    def fill(self, address: str, form: str, label: str = "", **fields: object) -> TestResponse:
        return self.post(address, label, **hidden(self.get(address), form) | fields)

    def confirm(self, address: str, label: str, form: str = "confirm", **fields: object) -> None:
        """A decision in two steps."""
        shown = self.post(address, f"{label}: preview", **fields)
        self.post(address, f"{label}: save", **fields | {"action": "save"} | hidden(shown, form))

    def _open(self, label: str, address: str, method: str, **how: object) -> TestResponse:
        if label:
            with self.watch(label):
                return self._open("", address, method, **how)
        response = self.client.open(address, method=method, follow_redirects=True, **how)
        assert response.status_code < 300, (address, response.status, response.text[-3000:])
        return response


def found(pattern: str, page: TestResponse) -> str:
    return html.unescape(re.search(pattern, page.text, re.DOTALL)[1])


def hidden(page: TestResponse, form: str) -> dict[str, str]:
    text = page.text.split(f'<form id="{form}"')[1].split("</form>")[0]
    fields = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', text)
    return {name: html.unescape(value) for name, value in fields}
