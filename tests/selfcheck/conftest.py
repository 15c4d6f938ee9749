import os
import signal
import time
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace
from zipfile import ZipFile

import matplotlib
import pytest
from IPython.core.events import EventManager

from autograder.formats.native.starter import refresh_starter
from autograder.notebooks.writer import to_file
from tests.tiny import make_course, notebook

OPENING = 'from autograder import Notebook\ngrader = Notebook("tiny")'


class Kernel:
    """A namespace with a history, as IPython keeps one."""

    def __init__(self, folder, **names):
        self.folder, self.history = folder, []
        self.events = EventManager(None, ["post_run_cell"])
        manager = SimpleNamespace(input_hist_raw=self.history)
        shell = SimpleNamespace(history_manager=manager, events=self.events)
        self.names = {"__name__": "__main__", "get_ipython": lambda: shell, **names}
        self.run(OPENING)
        self.grader = self.names["grader"]

    def run(self, *cells):
        for cell in map(dedent, cells):
            self.history.append(cell)
            exec(cell, self.names)
            self.events.trigger("post_run_cell", None)

    def save(self, *cells, name="tiny.ipynb"):
        (self.folder / name).write_bytes(to_file(notebook(OPENING, *cells)))
        now = time.time()  # a disk's own clock ticks too coarsely for tests
        os.utime(self.folder / name, (now, now))

    def set_checks(self, source):
        (self.folder / "test_tiny.py").write_text(source, "utf-8")

    def zipped(self):
        with ZipFile(self.folder / "tiny-submission.zip") as archive:
            return archive.namelist()


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a kernel in the tiny assignment, as a Jupyter server would for this notebook."""
    matplotlib.use("agg")
    refresh_starter(make_course(tmp_path, cell_seconds=3, call_seconds=2), "tiny")
    monkeypatch.chdir(tmp_path / "assignments/tiny")

    def start(session="", **names):
        monkeypatch.setenv("JPY_SESSION_NAME", session)
        return Kernel(Path.cwd(), **names)

    return start


@pytest.fixture
def kernel(start):
    return start()


@pytest.fixture(autouse=True)
def interruptible():
    """A shell starts a background job with SIGINT ignored, unlike a kernel."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
