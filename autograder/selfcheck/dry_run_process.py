"""The process of a dry run. It runs cells in the grader's own shell, and times itself."""

import faulthandler
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NoReturn

from msgspec import msgpack

from autograder.checks.fixtures import PUBLIC_SEED
from autograder.checks.placement import QuestionTry, run_and_check
from autograder.checks.suite import Suite, Trial, with_suite
from autograder.model.records import CellError, Question
from autograder.notebooks.code import Segment
from autograder.notebooks.plot_cells import segments_with_plots, with_plot_name
from autograder.probe.link import Call, Link, OnCallback, Read, Reply, Stopped
from autograder.probe.seeding import seed_everything
from autograder.sandbox.messages import NOTEBOOK_SEED, Obstacle, RunCell
from autograder.sandbox.shell.frozen_imports import freeze_imports
from autograder.sandbox.shell.interpreter import new_shell
from autograder.sandbox.shell.stand_ins import install_otter
from autograder.selfcheck import dry_run_guard
from autograder.selfcheck.dry_run import OVERRAN, PLAN, PROGRESS, RESULT, WORK, DryRun, Plan
from autograder.selfcheck.public_results import result_of
from autograder.selfcheck.restore_state import link_to

SECONDS_TO_OBEY = 2
# Grading has none of the student's environment. Libraries and programs need these to start.
KEPT_VARIABLES = re.compile(
    r"PATH|PATHEXT|SYSTEMROOT|WINDIR|COMSPEC|LANG|TZ"
    r"|(PYTHON|PYTEST_|MPL|LC_|LD_|DYLD_|CONDA_|OPENBLAS_|OMP_|MKL_|NPY_).*"
)


def main(folder: str) -> NoReturn:
    scratch = Path(folder)
    plan = msgpack.decode((scratch / PLAN).read_bytes(), type=Plan)
    result = (scratch / RESULT).open("wb", buffering=0)
    for name in ("home", "temp"):
        (scratch / name).mkdir()
    for name in [name for name in os.environ if not KEPT_VARIABLES.fullmatch(name)]:
        del os.environ[name]
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE"), str(scratch / "home")))
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch / "temp")
    run = _Run(plan, scratch)
    files = plan.outline.check_files(scratch / WORK)
    try:
        result.write(
            msgpack.encode(with_suite(scratch / WORK, files, run.grade) if files else run.grade())
        )
    except Exception as error:  # `sys.stderr` is the notebook's by now
        os.write(2, " ".join(f"{type(error).__name__}: {error}".split()).encode(errors="replace"))
    os._exit(0)  # without waiting for the notebook's threads


class _Steps:
    """Logs each cell and call, so that the next process can leave out one that ends this."""

    def __init__(self, scratch: Path, lost: dict[str, bool]) -> None:
        self._lost = lost
        self._log = (scratch / PROGRESS).open("ab", buffering=0)
        self._overran = (scratch / OVERRAN).open("ab", buffering=0)
        self._pid = os.getpid()

    @contextmanager
    def timed(self, step: str, seconds: float) -> Iterator[None]:
        too_slow = Stopped("timeout", f"did not finish within {seconds:g} seconds")
        if step in self._lost:
            raise too_slow if self._lost[step] else Stopped("crashed", "made Python exit")
        fired = threading.Event()
        timer = threading.Timer(seconds, _interrupt, [fired])
        self._log.write(f">{step}\n".encode())
        # This ends the process even where the code ignores an interrupt.
        faulthandler.dump_traceback_later(seconds + SECONDS_TO_OBEY, exit=True, file=self._overran)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        timer.start()
        try:
            yield
        except KeyboardInterrupt:
            if not fired.is_set():
                raise Stopped("crashed", "made Python exit") from None
        finally:
            if os.getpid() != self._pid:
                os._exit(0)  # the student's own fork ran past the end of their code
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            timer.cancel()
            timer.join()
            faulthandler.cancel_dump_traceback_later()
            self._log.write(f"{'!' if fired.is_set() else '<'}{step}\n".encode())
        if fired.is_set():
            raise too_slow


class _TimedLink:
    def __init__(self, link: Link, steps: _Steps, name: str, seconds: float) -> None:
        self._link, self._steps, self._name, self._seconds = link, steps, name, seconds
        self._asked = count()

    def ask(self, request: Read | Call, on_callback: OnCallback) -> Reply:
        with self._steps.timed(f"{self._name} {next(self._asked)}", self._seconds):
            return self._link.ask(request, on_callback)


class _Run:
    def __init__(self, plan: Plan, scratch: Path) -> None:
        self._plan, self._scratch = plan, scratch
        self._limits = plan.outline.limits
        self._steps = _Steps(scratch, plan.lost)
        self._shell = new_shell(ipython_dir=str(scratch / "temp"))
        self._errors: dict[int, CellError] = {}
        self._notes: dict[int, tuple[str, ...]] = {}
        self._obstacles: list[Obstacle] = []
        self._place = ""

    def grade(self, suite: Suite | None = None) -> DryRun:
        outline = self._plan.outline
        pieces = segments_with_plots(self._plan.notebook, outline.questions, outline.given_code)
        automatic = [question for question in outline.questions if not question.manual]
        names = {name for question in automatic for name in question.defines}
        # Pytest has put the checks' folders there.
        sys.path[:] = [path for path in sys.path if not Path(path).is_relative_to(self._scratch)]
        self._shell.move_in(self._plan.files)
        self._shell.take_over_streams()
        install_otter(real=False)
        dry_run_guard.install(self._scratch, self._plan.originals)
        freeze_imports()
        seed_everything(NOTEBOOK_SEED)
        began, defined = time.monotonic(), set[str]()

        def run(segment: Segment) -> None:
            self._run(segment)
            defined.update(names & self._shell.user_ns.keys())

        counted = run_and_check(
            pieces, map(with_plot_name, automatic), run, lambda each: self._try(suite, each)
        )

        def cell_of(attempt: QuestionTry) -> int:
            return pieces[attempt.place - 1].cell if attempt.place else 0

        return DryRun(
            {name: tuple(map(result_of, attempt.trials)) for name, attempt in counted.items()},
            {name: cell_of(attempt) for name, attempt in counted.items()},
            self._errors,
            self._notes,
            tuple(self._obstacles),
            frozenset(names - defined),
            time.monotonic() - began,
        )

    def _run(self, segment: Segment) -> None:
        self._place, error = f"{segment.cell}:{segment.first_line}", None
        try:
            with self._steps.timed(self._place, self._limits.cell_seconds):
                where = segment.cell, segment.source, segment.first_line
                ran = self._shell.run(RunCell(*where, 0, plots=segment.plots))
                error = ran.error
                self._notes[segment.cell] = (*self._notes.get(segment.cell, ()), *ran.notes)
                self._obstacles += ran.obstacles
        except Stopped as stop:
            error = CellError("Stopped", f"This cell {stop}.", error.line if error else None)
        if error:
            self._errors.setdefault(segment.cell, error)

    def _try(self, suite: Suite | None, question: Question) -> list[Trial]:
        @contextmanager
        def link(seed: int) -> Iterator[Link]:
            with link_to(self._shell.user_ns, seed) as answers:
                name = f"{self._place} {question.id} {seed}"
                yield _TimedLink(answers, self._steps, name, self._limits.call_seconds)

        return suite.try_question(question.id, link, PUBLIC_SEED, None) if suite else []


def _interrupt(fired: threading.Event) -> None:
    fired.set()
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:  # only a signal to the main thread wakes it from a sleep
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
