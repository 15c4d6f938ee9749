"""A worker's own process. Pytest and the solution live here, and a notebook never does."""

import os
import select
import shutil
import signal
import socket
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from autograder.errors import Problem
from autograder.sandbox.channel import Channel
from autograder.sandbox.limits import MB
from autograder.sandbox.messages import SandboxError, Setup
from autograder.sandbox.parent import WarmParent

if TYPE_CHECKING:
    from autograder.records import Notebook, Run
    from autograder.sandbox.session import Session
    from autograder.workers.jobs import Brief, Job

    Grade = Callable[[Notebook, Session, int, str], Run]

# Past every limit that a notebook can use up, so only a check that hangs gets there.
PATIENCE = 10


def main() -> NoReturn:
    channel = Channel(socket.socket(fileno=os.dup(0)))
    scratch = Path(tempfile.mkdtemp(prefix="autograder-"))
    parent = WarmParent(scratch)

    def leave() -> NoReturn:
        parent.close()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    threading.Thread(target=_on_hangup, args=(channel, leave), daemon=True).start()
    try:
        with suppress(EOFError):
            _serve(channel, parent, scratch)
    except Exception:
        traceback.print_exc()
    leave()


def _on_hangup(channel: Channel, leave: Callable[[], None]) -> None:
    """The grader may be killed while a notebook is in the middle of a long cell."""
    poll = select.poll()
    poll.register(channel.connection, select.POLLRDHUP)
    poll.poll()
    leave()


def _serve(channel: Channel, parent: WarmParent, scratch: Path) -> None:
    # Imported only now, while the warm parent starts too.
    import gc

    from autograder.course.package import shipped_course
    from autograder.grading.grader import with_grader
    from autograder.workers.jobs import Brief, Job
    from autograder.workers.libraries import wanted_by

    def work(grade: "Grade") -> None:
        parent.settle()
        gc.freeze()
        channel.send(None)
        while True:
            channel.send(_do(channel.receive(Job), grade, brief, parent))

    brief: Brief = channel.receive(Brief)
    package = brief.package
    secrets = (*brief.secrets, str(shipped_course()), str(scratch / "course"))
    try:
        parent.set_up(Setup(package.limits, brief.protection, secrets))
        parent.preload(wanted_by(step.source for step in package.master.steps))
        (scratch / "course").mkdir(mode=0o700)
        with_grader(package, scratch / "course", lambda grader: work(grader.grade))
    except (Problem, SandboxError, OSError) as problem:
        channel.send(str(problem))


def _do(job: "Job", grade: "Grade", brief: "Brief", parent: WarmParent) -> "Run":
    from autograder.checks.verdicts import BrokenCheck
    from autograder.sandbox.session import Session
    from autograder.workers.jobs import held
    from autograder.workers.libraries import wanted_in

    package = brief.package
    seed = package.seed if job.seed is None else job.seed
    signal.signal(signal.SIGALRM, _give_up)
    signal.setitimer(signal.ITIMER_REAL, PATIENCE * package.limits.notebook_seconds, 1)
    try:
        parent.preload(wanted_in(job.notebook))
        # What SIGKILL ended may be the host's doing, so it counts only if it happens twice.
        for _ in range(2):
            with closing(Session(parent, job.files | package.data, seed)) as session:
                run = grade(job.notebook, session, seed, job.only)
                disk_is_full = shutil.disk_usage(parent.folder).free < MB
            if not session.killed_outright:
                break
        return held("The grader's own disk was full.") if disk_is_full else run
    except (BrokenCheck, SandboxError) as error:
        return held(str(error))
    except (Exception, TookTooLong):
        return held(traceback.format_exc(limit=-3))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class TookTooLong(BaseException):
    pass


def _give_up(*_args: object) -> NoReturn:
    raise TookTooLong("A check, the solution or a known answer did not finish.")


if __name__ == "__main__":
    main()
