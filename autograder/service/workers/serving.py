"""What a worker does. Pytest and the solution live in its process, and a notebook never does."""

import gc
import shutil
import signal
import traceback
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from autograder.checks.verdicts import BrokenCheck
from autograder.formats.native.course import shipped_secrets
from autograder.formats.native.native_grader import with_grader
from autograder.formats.otter import otter_grader
from autograder.formats.otter.autograder_zip import OtterAssignment, support_files
from autograder.grading import doubts
from autograder.model.errors import Problem
from autograder.model.limits import MB
from autograder.model.records import QuestionResult, Run, Status
from autograder.sandbox.channel import Channel
from autograder.sandbox.host.session import Session
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.messages import SandboxError, Setup
from autograder.service.workers.jobs import Job, WorkerConfig, held
from autograder.service.workers.libraries import modules_of, wanted_by, wanted_in

Grade = Callable[[Job, Session, int], Run]

# In notebook limits: past all that a notebook can use up, so only a check that hangs gets there.
PATIENCE = 10


class TookTooLong(BaseException):
    pass


def serve(channel: Channel, parent: WarmParent, folder: Path) -> None:
    """Answers the brief with None or what is wrong with it, and then each job with its run."""
    brief: WorkerConfig = channel.receive(WorkerConfig)
    package = brief.package
    usual = wanted_by(package.sources)

    def work(grade: Grade) -> None:
        parent.settle()
        gc.freeze()
        channel.send(None)
        while True:
            channel.send(_do(channel.receive(Job), grade, brief, parent, usual))

    secrets = (*brief.secrets, *shipped_secrets(), str(folder))
    try:
        folder.mkdir(mode=0o700)
        otter = "autograder.formats.otter.in_kernel" if isinstance(package, OtterAssignment) else ""
        parent.set_up(Setup(package.limits, brief.protection, secrets, otter))
        parent.preload(chain(*modules_of(usual)))
        if isinstance(package, OtterAssignment):
            with support_files(package.data if package.plugins else {}, folder):
                work(_otter_grade(package))
        else:
            with_grader(
                package,
                folder,
                lambda grader: work(
                    lambda job, session, seed: grader.grade(job.notebook, session, seed, job.only)
                ),
            )
    except (Problem, SandboxError, OSError) as problem:
        channel.send(str(problem))


def _otter_grade(package: OtterAssignment) -> Grade:
    if not package.plugins:
        return lambda job, session, _seed: otter_grader.grade(package, job.notebook, session)
    from autograder.formats.otter.plugin_hooks import load_plugins, with_plugins

    load_plugins(package, {})
    return lambda job, session, _seed: with_plugins(
        package, job.notebook, job.metadata, partial(otter_grader.grade, session=session)
    )


def _do(
    job: Job, grade: Grade, brief: WorkerConfig, parent: WarmParent, usual: frozenset[str]
) -> Run | str:
    """The run, or else a fault that a new worker may not have."""
    package = brief.package
    seed = package.seed if job.seed is None else job.seed
    files, libraries = job.files | package.data, modules_of(wanted_in(job.notebook) - usual)

    def attempt(*, pass_over: bool) -> tuple[Run, Session]:
        # What SIGKILL ended may be the host's doing, so it counts only if it happens twice.
        for _ in range(2):
            session = Session(parent, files, libraries=libraries, pass_over=pass_over)
            with closing(session):
                run = grade(job, session, seed)
                disk_is_full = shutil.disk_usage(parent.folder).free < MB
            if not session.killed_outright:
                break
        return held("The grader's own disk was full.") if disk_is_full else run, session

    signal.signal(signal.SIGALRM, _give_up)
    signal.setitimer(signal.ITIMER_REAL, PATIENCE * package.limits.notebook_seconds, 1)
    try:
        run, session = attempt(pass_over=True)
        went_on = any(ran.obstacles or ran.notes for ran in session.history)
        if isinstance(package, OtterAssignment) and went_on and doubts.lost_questions(run):
            run = _no_lower_than(attempt(pass_over=False)[0], run)
        run = doubts.with_obstacles(run, job.notebook, session, package)
        return doubts.with_replaced_files(run, job.notebook, job.files, package.data)
    except BrokenCheck as error:
        return held(str(error))
    except SandboxError as error:
        return str(error)
    except (Exception, TookTooLong):
        return traceback.format_exc(limit=-3)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _no_lower_than(as_otter: Run, run: Run) -> Run:
    """Otter stops a cell at any error. Going on with it must not cost what otter would give."""
    if as_otter.status != Status.GRADED:
        return as_otter

    def passed(result: QuestionResult) -> tuple[bool, float]:
        points = (check.points for check in result.checks if check.outcome == "passed")
        return result.failure is None, sum(points)

    others = {result.id: result for result in as_otter.questions}
    best = (max(result, others.get(result.id, result), key=passed) for result in run.questions)
    return replace(run, questions=tuple(best))


def _give_up(*_args: object) -> NoReturn:
    raise TookTooLong("A check, the solution or a known answer did not finish.")
