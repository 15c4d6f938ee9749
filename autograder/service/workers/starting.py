"""Starts a worker's process, which a command may do before it knows what there is to grade."""

import gc
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from autograder.sandbox.channel import Channel
from autograder.sandbox.host.interpreters import clean_environment, start_module

Started = tuple[subprocess.Popen[bytes], Channel]

_early: dict[bool | None, Started] = {}  # by whether it has plots, once it has been told


def start_worker(plots: bool) -> Started:
    """It imports its libraries, forks its warm parent, and waits for an assignment."""
    tell_early_worker(plots)
    return _early.pop(plots, None) or _told(_start(), plots, ())


def tell_early_worker(plots: bool, modules: Sequence[str] = ()) -> None:
    """The sooner it knows, the sooner it can fork its warm parent, which imports `modules`."""
    if started := _early.pop(None, None):
        _early[plots] = _told(started, plots, modules)


def _start() -> Started:
    module = "autograder.service.workers.process"
    return start_module(module, clean_environment(), tempfile.gettempdir())


def _told(started: Started, plots: bool, modules: Sequence[str]) -> Started:
    with suppress(EOFError):  # the next message will find that it has ended
        started[1].send(plots)
        started[1].send(dict(os.environb))  # for its checks, and read only after the fork
        started[1].send(modules)
    return started


@contextmanager
def quick_imports() -> Iterator[None]:
    """Imports make many objects and little garbage, so no collection is to look at them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def head_start() -> Iterator[None]:
    """The first worker imports its libraries on another core, while the caller imports its own."""
    if sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1:
        _early[None] = _start()
    try:
        yield
    finally:
        while _early:
            plots, (process, channel) = _early.popitem()
            if plots is None:
                process.kill()  # until it is spoken to, it has nothing to clean up
            channel.close()
            process.wait()
