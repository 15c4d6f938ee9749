"""A worker's own process. It starts its warm parent first, and imports the rest meanwhile."""

import os
import select
import shutil
import socket
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from autograder.sandbox.channel import Channel
from autograder.sandbox.host.warm_parent import WarmParent


def main() -> NoReturn:
    channel = Channel(socket.socket(fileno=os.dup(0)))
    # A solution that calls `input` must not wait on the grader's socket.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    scratch = Path(tempfile.mkdtemp(prefix="autograder-"))
    parent = WarmParent(scratch)
    leaving = threading.Lock()

    def leave() -> NoReturn:
        with leaving:
            parent.close()
            shutil.rmtree(scratch, ignore_errors=True)
            os._exit(0)

    threading.Thread(target=_on_hangup, args=(channel, leave), daemon=True).start()
    try:
        from autograder.service.workers.serving import serve

        with suppress(EOFError):
            serve(channel, parent, scratch / "course")
    except Exception:
        if not leaving.locked():
            traceback.print_exc()
    finally:
        leave()


def _on_hangup(channel: Channel, leave: Callable[[], None]) -> None:
    """The grader may be killed while a notebook is in the middle of a long cell."""
    poll = select.poll()
    poll.register(channel.connection, select.POLLRDHUP)
    poll.poll()
    leave()


if __name__ == "__main__":
    main()
