"""Starts new interpreters. It imports little, so that a command can start one at once."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from autograder.sandbox.channel import Channel

# These choose how the numerical libraries compute. Nothing else of ours is passed on.
INHERITED = ("OPENBLAS_", "MKL_", "NPY_", "LD_LIBRARY_PATH")
STEADY = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    # Freed arrays and images are reused, rather than returned and faulted in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**23),
    "MALLOC_TRIM_THRESHOLD_": str(2**24),
}


def start_module(
    module: str, environment: dict[str, str], *arguments: str
) -> tuple[subprocess.Popen[bytes], Channel]:
    """Runs one of our modules in a new interpreter, with a channel as its standard input.

    It has a session of its own, so it outlives a killed grader just long enough to clean up.
    """
    ours, theirs = socket.socketpair()
    here = Path.cwd()
    package_home = str(Path(__file__).parents[3])
    paths = [p for p in sys.path if p and Path(p) not in (here, Path(sys.argv[0]).parent)]
    if package_home not in paths:
        paths.append(package_home)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            env=environment | STEADY | {"PYTHONPATH": os.pathsep.join(paths)},
            start_new_session=True,
        )
    return process, Channel(ours)


def clean_environment() -> dict[str, str]:
    """What a warm parent starts with, and so all that a notebook can find in its memory."""
    environment = {k: v for k, v in os.environ.items() if k.startswith(INHERITED)} | {
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "HOME": str(Path.home()),  # for matplotlib's font cache; a kernel gets its own
        "MATPLOTLIBRC": os.devnull,
        "JOBLIB_MULTIPROCESSING": "0",
        # Each malloc arena reserves 64 MB, which the memory limit would count.
        "MALLOC_ARENA_MAX": "2",
    }
    if libraries := environment.get("LD_LIBRARY_PATH"):
        # The parent and its kernels each work in another folder.
        folders = filter(None, libraries.split(os.pathsep))
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(map(_absolute, folders))
    return environment


def _absolute(folder: str) -> str:
    """The loader itself expands one that starts with `$ORIGIN`."""
    return folder if folder.startswith(("$ORIGIN", "${ORIGIN}")) else str(Path(folder).absolute())
