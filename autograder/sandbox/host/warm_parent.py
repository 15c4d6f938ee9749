"""The grader's handle on a warm parent: a clean interpreter that forks one kernel a notebook."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from autograder.sandbox.channel import Channel
from autograder.sandbox.messages import Done, ParentRequest, Preload, SandboxError, Setup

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


def _absolute(folder: str) -> str:
    """The loader itself expands one that starts with `$ORIGIN`."""
    return folder if folder.startswith(("$ORIGIN", "${ORIGIN}")) else str(Path(folder).absolute())


class WarmParent:
    def __init__(self, scratch: Path) -> None:
        """Returns at once, while the parent warms up. It removes `scratch` when it ends."""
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
        self._process, self._channel = start_module(
            "autograder.sandbox.guest.parent_process", environment, str(scratch)
        )
        self._loaded: set[str] = set()
        self._unanswered = 0
        self.folder = scratch / "notebook"

    def set_up(self, setup: Setup) -> None:
        self.setup, self.limits = setup, setup.limits
        self._tell(setup)

    def preload(self, modules: Iterable[str]) -> None:
        if new := sorted(set(modules) - self._loaded):
            self._loaded.update(new)
            self._tell(Preload(tuple(new)))

    def ask(self, request: ParentRequest, descriptors: Sequence[int] = ()) -> int:
        self._tell(request, descriptors)
        return self.settle()

    def settle(self) -> int:
        """Waits until all that was asked is done."""
        done = Done()
        while self._unanswered:
            try:
                done = self._channel.receive(Done)
            except EOFError as error:
                raise SandboxError("The sandbox's parent process ended.") from error
            self._unanswered -= 1
            if done.failed:
                raise SandboxError(done.text)
        return done.number

    def close(self) -> None:
        self._channel.connection.shutdown(socket.SHUT_RDWR)
        self._process.wait()
        self._channel.close()

    def _tell(self, request: ParentRequest, descriptors: Sequence[int] = ()) -> None:
        try:
            self._channel.send(request, descriptors)
        except EOFError as error:
            raise SandboxError("The sandbox's parent process ended.") from error
        self._unanswered += 1
