"""What a worker does. Pytest and the solution live in its process, and a notebook never does."""

import gc
import shutil
import signal
import traceback
from pathlib import Path
from typing import NoReturn

from msgspec import Raw
from msgspec.structs import replace

from autograder.checks.verdicts import BrokenCheck
from autograder.formats.libraries import PLOTS, modules_of, to_preload, wanted_in
from autograder.formats.loading import pytest_part
from autograder.formats.native.course import shipped_secrets
from autograder.formats.protocol import Grade, Job, LoadedAssignment
from autograder.grading import doubts
from autograder.grading.seed_keys import take_key
from autograder.model.errors import Problem
from autograder.model.limits import MB
from autograder.model.records import QuestionResult, Run, Status
from autograder.sandbox import missed_plots
from autograder.sandbox.channel import Channel
from autograder.sandbox.host.given_cells import Given
from autograder.sandbox.host.session import Session
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.messages import SandboxError, Setup
from autograder.service.workers.sessions import Sessions
from autograder.service.workers.worker_config import WorkerConfig, held

# In notebook limits: past all that a notebook can use up, so only a check that hangs gets there.
PATIENCE = 10


class TookTooLong(BaseException):
    pass


def serve(channel: Channel, parent: WarmParent, folder: Path) -> None:
    """Answers the config with None or what is wrong with it, and then each job with its run."""
    warm_plots = channel.receive(bool)
    config = WorkerConfig.from_packed(channel.receive(Raw))
    loaded, usual = config.loaded, config.libraries
    if key := channel.receive(bytes | None):
        take_key(loaded.seed, key)

    def work(grade: Grade) -> None:
        parent.settle()
        sessions = Sessions(Given(parent, loaded.data, loaded.opening_code))
        gc.freeze()
        channel.send(None)
        while True:
            channel.send(_do_all(channel.receive(Job), grade, loaded, sessions, usual))

    secrets = (*config.secrets, *shipped_secrets(), str(folder))
    try:
        folder.mkdir(mode=0o700)
        parent.set_up(
            Setup(loaded.limits, config.protection, secrets, loaded.kernel_module, warm_plots)
        )
        parent.preload(to_preload(usual))
        if PLOTS in usual and pytest_part(loaded):  # the solution and the known answers draw here
            from autograder.probe.matplotlib_internals import building

            building.install()
        loaded.with_grader(folder, work)
    except (Problem, SandboxError, OSError) as problem:
        channel.send(str(problem))


def _do_all(
    job: Job, grade: Grade, loaded: LoadedAssignment, sessions: Sessions, usual: frozenset[str]
) -> Run | str:
    faults = []

    def do_part(part: Job) -> Run:
        further = wanted_in(part.notebook) - usual
        done = _do(part, grade, loaded, sessions, further)
        if PLOTS not in usual and missed_plots.take_note():
            sessions.free_memory()  # a template may be what missed it
            done = _do(part, grade, loaded, sessions, further | {PLOTS})
            missed_plots.take_note()
        if isinstance(done, Run):
            return done
        faults.append(done)
        return held(done)

    run = loaded.in_parts(job, do_part)
    return faults[0] if faults else run


def _do(
    job: Job, grade: Grade, loaded: LoadedAssignment, sessions: Sessions, further: frozenset[str]
) -> Run | str:
    """The run, or else a fault that a new worker may not have."""
    libraries, given = modules_of(further), sessions.given

    def attempt(*, pass_over: bool) -> tuple[Run, Session]:
        # What SIGKILL ended may be the host's doing, so it counts only if it happens twice.
        for _ in range(2):
            with sessions.open(job, libraries, pass_over=pass_over) as session:
                run = grade(job, session)
                disk_is_full = shutil.disk_usage(given.parent.folder).free < MB
            if not session.killed_outright:
                break
            sessions.free_memory()
        return held("The grader's own disk was full.") if disk_is_full else run, session

    signal.signal(signal.SIGALRM, _give_up)
    signal.setitimer(signal.ITIMER_REAL, PATIENCE * loaded.limits.notebook_seconds, 1)
    try:
        run, session = attempt(pass_over=True)
        went_on = any(ran.obstacles or ran.notes for ran in session.history)
        if loaded.stops_at_errors and went_on and doubts.lost_questions(run):
            run = _no_lower_than(attempt(pass_over=False)[0], run)
        in_kernel = bool(loaded.kernel_module)  # such a test hides what it could not open
        run = doubts.with_obstacles(
            run, job.notebook, session, loaded.names_checked, paths=in_kernel
        )
        return doubts.with_replaced_files(run, job.notebook, job.files, given.supplied.files)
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
