"""Starts a worker's process, which a command may do before it knows what there is to grade."""

import gc
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from autograder.sandbox.channel import Channel
from autograder.sandbox.host.interpreters import clean_environment, start_module

Started = tuple[subprocess.Popen[bytes], Channel]

_early: list[Started] = []


def start_worker() -> Started:
    """It waits to be told whether to warm plots, and then the environment for its checks."""
    try:
        return _early.pop()
    except IndexError:
        module = "autograder.service.workers.process"
        return start_module(module, clean_environment(), tempfile.gettempdir())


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
        _early.append(start_worker())
    try:
        yield
    finally:
        while _early:
            process, channel = _early.pop()
            process.kill()  # until it is spoken to, it has nothing to clean up
            process.wait()
            channel.close()
