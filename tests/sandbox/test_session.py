"""A session by itself: otter's tests in the middle of a cell, and time on a busy machine."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from autograder.formats.otter import in_kernel
from autograder.model.limits import Limits
from autograder.notebooks.code import Segment
from autograder.sandbox.host import protection
from autograder.sandbox.host.session import Session
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.messages import RunOtterCase, SandboxError, Setup
from tests.sandbox.test_machines import needs_root

TEST = """
OK_FORMAT = True
cases = [{"code": ">>> f()\\n1"}, {"code": ">>> y\\n1"}]
test = {"name": "q", "suites": [{"cases": cases, "type": "doctest"}]}
"""


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    with closing(WarmParent(tmp_path_factory.mktemp("scratch"))) as parent:
        parent.set_up(Setup(Limits(cell_seconds=0.5), protection.choose(), (), in_kernel.__name__))
        yield parent


@pytest.fixture
def session(parent):
    with closing(Session(parent, {})) as session:
        yield session


def cases(name):
    return [RunOtterCase(name, TEST, position) for position in range(2)] if name == "q" else []


def outcomes(ran):
    return [(name, [case.error and case.error.kind for case in done]) for name, done in ran.checks]


def test_a_check_in_a_loop_sees_that_moment(session):
    source = "f = lambda: 1\nfor y, q in [(1, 'q'), (2, 'q'), (3, 'no')]: grader.check(q)\nprint(y)"
    ran = session.run_cell(Segment(1, 1, source), cases=cases)
    assert outcomes(ran) == [("q", [None, None]), ("q", [None, "Failed"]), ("no", [])]
    assert (ran.error, ran.outputs[0].text) == (None, "3\n")


@pytest.mark.parametrize("fatal", ["os._exit(1)", "any(iter(int, 1))"])
def test_a_fatal_case_is_lost_alone(session, fatal):
    source = f"import os\nf, y = lambda: {fatal}, 1\ngrader.check('q')\ny = 5"
    ran = session.run_cell(Segment(1, 1, source), cases=cases)
    assert (outcomes(ran), ran.error) == ([("q", ["Stopped", None])], None)
    session.close()
    assert session.run_cell(Segment(2, 1, "y")).outputs[0].text == "5"


def test_a_prelude_seeds_after_the_notebook_assigned_to_seed(session):
    prelude = "__import__('numpy').random.seed(3)"
    first = session.run_cell(Segment(1, 1, "import numpy as np\nnp.random.rand()"), prelude)
    again = session.run_cell(Segment(2, 1, "np.random.seed = 1\nnp.random.rand()"), prelude)
    last = session.run_cell(Segment(3, 1, "np.random.rand()"), prelude)
    assert first.outputs == again.outputs == last.outputs != ()


def test_a_threads_wait_for_a_cpu_is_not_counted(session):
    work = (
        "import threading, time\ndef work():\n    while time.thread_time() < 0.25: pass\n"
        "thread = threading.Thread(target=work)\nthread.start()\nthread.join()"
    )
    core = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(session.kernel().pid, core)
    with ExitStack() as rivals:
        for _ in range(6):
            # Each in a session of its own, as the scheduler may share a core out by session.
            spin = [sys.executable, "-S", "-c", "while True: pass"]
            rival = rivals.enter_context(subprocess.Popen(spin, start_new_session=True))
            rivals.callback(rival.kill)
            os.sched_setaffinity(rival.pid, core)
        assert session.run_cell(Segment(1, 1, work)).error is None


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        ("nowhere + 1", "nowhere"),
        ("import no_such_library.part", "no_such_library"),
        ("def f():\n    a += 1\nf()", ""),
        ("raise NameError('x', name=5)", ""),
    ],
)
def test_an_error_names_what_is_missing(parent, source, missing):
    with closing(Session(parent, {}, pass_over=False)) as session:
        assert session.run_cell(Segment(1, 1, source)).error.missing == missing


@needs_root
def test_a_private_root_outlasts_a_file_that_goes_during_the_batch(tmp_path, monkeypatch):
    course = tmp_path / "course"
    (course / "solutions").mkdir(parents=True)
    (course / "notes.txt.swp").touch()
    (course / "link").symlink_to("notes.txt.swp")
    (tmp_path / "scratch/worker").mkdir(parents=True)
    monkeypatch.syspath_prepend(course)
    with closing(WarmParent(tmp_path / "scratch/worker")) as parent:
        parent.set_up(Setup(Limits(), "user", (str(course / "solutions"),)))
        parent.settle()
        for name in ("notes.txt.swp", "link"):
            (course / name).unlink()
        with closing(Session(parent, {})) as session:
            assert session.run_cell(Segment(1, 1, "print(1)")).outputs[0].text == "1\n"


def test_a_failed_set_up_is_told_without_a_traceback(tmp_path, capfd):
    (tmp_path / "scratch/notebook").mkdir(parents=True)
    with closing(WarmParent(tmp_path / "scratch")) as parent:
        parent.set_up(Setup(Limits(), protection.choose(), ()))
        parent.preload(["json"])
        with pytest.raises(SandboxError, match="could not be set up"):
            parent.settle()
        parent.settle()
    assert "Traceback" not in capfd.readouterr().err
