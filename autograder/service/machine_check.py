"""Finds out what the sandbox gives on this machine, by trying it on files of our own."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from autograder.model.errors import Problem
from autograder.model.limits import Limits
from autograder.notebooks.code import Segment
from autograder.sandbox.host import protection
from autograder.sandbox.host.session import Session
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.messages import SandboxError, Setup
from autograder.sandbox.start_options import Protection
from autograder.service.workers.capacity import default_size

SECONDS = 2
# What a notebook must be able to do, and what to try where it cannot.
NEEDED = {
    "Own files": (
        "write, rename and link files between its own folders",
        "import os; os.mkdir('a'); open('b', 'w').close(); os.rename('b', 'a/b'); "
        "os.link('a/b', 'c')",
        "Set TMPDIR to a folder on a Linux disk",
    ),
    "Libraries": (
        "read Python and its libraries",
        "import os, IPython, numpy\n"
        "for module in (os, IPython, numpy): open(module.__file__).close()",
        "Install them on a Linux disk, readable by all. Under WSL 2, that is not /mnt/c",
    ),
}


class Finding(NamedTuple):
    good: bool
    subject: str
    text: str


def examine() -> Iterator[Finding]:
    """Raises Problem if notebooks cannot be graded safely here."""
    sandbox = protection.choose()
    yield _landlock()
    yield Finding(True, "seccomp", "libseccomp is installed")
    try:
        trials = list(_try(sandbox))
    except SandboxError as error:
        raise Problem(str(error)) from error
    yield from trials
    yield Finding(True, "Workers", f"{default_size()} by default, for the CPU and memory allowed")
    if not all(trial.good for trial in trials):
        raise Problem("The sandbox does not work here. Mend that, or use another machine.")


def _landlock() -> Finding:
    from autograder.sandbox.landlock import FIRST_WITH_SIGNALS

    version = protection.landlock_version()
    if version >= FIRST_WITH_SIGNALS:
        return Finding(True, "Landlock", f"version {version}, for files and signals")
    if version:
        return Finding(True, "Landlock", f"version {version}, for files; seccomp covers signals")
    if protection.has_private_mounts():
        return Finding(True, "Landlock", "missing, so private mounts hide files from notebooks")
    return Finding(
        False,
        "Landlock",
        "missing, so notebooks run as an unprivileged user, who can read what any user can. "
        "Close the course and the submissions with `chmod o-rwx`. "
        "For more, use Linux 5.13 or later with landlock in its `lsm=` boot option",
    )


def _try(sandbox: Protection) -> Iterator[Finding]:
    limits = Limits(cell_seconds=SECONDS)
    with (
        TemporaryDirectory(prefix="autograder-") as folder,
        closing(WarmParent(Path(mkdtemp(prefix="autograder-")))) as parent,
    ):
        secret = Path(folder, "secret")
        secret.touch()
        parent.set_up(Setup(limits, sandbox, (folder,)))
        refused = {
            "Files": ("reading a file outside its folder", f"open({str(secret)!r})"),
            "Network": ("opening a socket", f"import socket; socket.socket({socket.AF_INET:d})"),
            "Processes": (
                "reading the grader's environment",
                f"open('/proc/{os.getpid()}/environ')",
            ),
            "Memory": (
                f"taking over {limits.memory_mb} MB",
                f"bytes({limits.memory_mb + 99} << 20)",
            ),
            "Time": ("looping for ever", "while True: pass"),
        }
        with closing(Session(parent, {}, pass_over=False)) as session:
            for subject, (what, source, advice) in NEEDED.items():
                if error := session.run_cell(Segment(1, 1, source)).error:
                    text = f"a notebook can NOT {what} ({error.message}). {advice}"
                    yield Finding(False, subject, text)
                else:
                    yield Finding(True, subject, f"a notebook can {what}")
            for subject, (what, source) in refused.items():
                stopped = session.run_cell(Segment(1, 1, source)).error is not None
                verdict = "was stopped" if stopped else "was NOT stopped"
                yield Finding(stopped, subject, f"a notebook {verdict} from {what}")
