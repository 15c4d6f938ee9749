"""Synthetic classes and stopwatches that the benchmarks share."""

import compileall
import os
import platform
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil

import autograder
from autograder.authoring.synthetic import synthetic_class
from autograder.formats.native.course import load_native
from autograder.model.records import Notebook
from autograder.notebooks.writer import to_file

COURSE = Path(__file__).parents[1]
MB = 2**20


class Timing(NamedTuple):
    seconds: float
    coordinator_mb: float
    workers_mb: float


def prepare() -> None:
    compileall.compile_dir(Path(autograder.__file__).parent, quiet=1)
    with Path("/proc/cpuinfo").open(encoding="utf-8") as info:
        model = next((line.split(":")[1].strip() for line in info if "model name" in line), "")
    cores = len(os.sched_getaffinity(0))
    print(f"{model}, {cores} cores, Linux {platform.release()}, Python {platform.python_version()}")


def make_class(name: str, size: int, seed: int) -> list[Notebook]:
    return list(islice(synthetic_class(load_native(COURSE, name), seed), size))


def write_class(folder: Path, notebooks: list[Notebook]) -> Path:
    folder.mkdir(parents=True)
    for number, notebook in enumerate(notebooks):
        (folder / f"synthetic-{number:04}.ipynb").write_bytes(to_file(notebook))
    return folder


def seconds(*arguments: object, cwd: Path = COURSE, cores: int | None = None) -> float:
    """Of a whole process, which must succeed."""
    pinned = ["taskset", "-c", f"0-{cores - 1}"] if cores else []
    began = time.perf_counter()
    printed(*arguments, cwd=cwd, before=pinned)
    return time.perf_counter() - began


def printed(*arguments: object, cwd: Path = COURSE, before: Sequence[str] = ()) -> str:
    """It runs as in its own environment, activated: nbgrader calls alembic by name."""
    path = f"{Path(str(arguments[0])).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [*before, *map(str, arguments)],
        cwd=cwd,
        # Threads only slow small matrices down, so the peers get the setting that we use.
        env=os.environ | {"PATH": path, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def tool(name: str) -> Path:
    return Path(sys.executable).with_name(name)


def watched(*arguments: object, cwd: Path = COURSE) -> Timing:
    """With peak memory. Pages that forks share are counted once."""
    peaks = [0.0, 0.0]
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.5):
            with suppress(psutil.Error, ValueError):
                coordinator = max(psutil.Process().children(), key=psutil.Process.create_time)
                peaks[0] = max(peaks[0], coordinator.memory_info().rss / MB)
                shares = [each.memory_full_info().pss for each in coordinator.children(True)]
                peaks[1] = max(peaks[1], sum(shares) / MB)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return Timing(seconds(*arguments, cwd=cwd), *peaks)
    finally:
        finished.set()
        watcher.join()
