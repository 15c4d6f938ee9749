"""A worker's own process. It imports what it shares with its warm parent, and then forks that.

Up to the fork it has a notebook's environment, and reads only a yes or no from the grader.
"""

import gc
import os
import select
import shutil
import socket
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import chdir, suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from autograder.sandbox.channel import Channel
from autograder.sandbox.host.interpreters import STEADY
from autograder.sandbox.roomy_stack import roomy_stack
from autograder.sandbox.start_options import PYPLOT
from autograder.service.workers.starting import quick_imports

# Only what a warm parent imports anyway, so that a notebook finds no more than in a new one.
SHARED = ("numpy.random", "autograder.probe.namespace", "psutil")


@roomy_stack
def main(temporary: str) -> NoReturn:
    with quick_imports():
        for module in SHARED:
            import_module(module)
        from autograder.sandbox.host.warm_parent import WarmParent

        if plots := _yes_or_no():
            with chdir("/"):  # matplotlib takes its style from a file in the current folder
                import_module(PYPLOT)
    gc.set_threshold(20_000)
    scratch = Path(tempfile.mkdtemp(prefix="autograder-", dir=temporary))
    parent = WarmParent(scratch, fork=True, plots=plots)
    channel = Channel(socket.socket(fileno=os.dup(0)))
    # A solution that calls `input` must not wait on the grader's socket.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    leaving = threading.Lock()

    def leave() -> NoReturn:
        with leaving:
            parent.close()
            shutil.rmtree(scratch, ignore_errors=True)
            os._exit(0)

    threading.Thread(target=_on_hangup, args=(channel, leave), daemon=True).start()
    try:
        with suppress(EOFError):
            _take_environment(channel.receive(dict[bytes, bytes]))
            parent.preload(channel.receive(list[str]))
            with quick_imports():
                from autograder.service.workers.serving import serve

            serve(channel, parent, scratch / "course")
    except Exception:
        if not leaving.locked():
            traceback.print_exc()
    finally:
        leave()


def _yes_or_no() -> bool:
    with socket.socket(fileno=os.dup(0)) as connection:
        try:
            return bool(Channel(connection).receive(bool))
        except EOFError:
            os._exit(0)


def _take_environment(graders: dict[bytes, bytes]) -> None:
    kept = {name: os.environ[name] for name in (*STEADY, "PYTHONPATH")}
    os.environ.clear()
    os.environb.update(graders)
    os.environ.update(kept)
    time.tzset()


def _on_hangup(channel: Channel, leave: Callable[[], None]) -> None:
    """The grader may be killed while a notebook is in the middle of a long cell."""
    poll = select.poll()
    poll.register(channel.connection, select.POLLRDHUP)
    poll.poll()
    leave()


if __name__ == "__main__":
    main(sys.argv[1])
