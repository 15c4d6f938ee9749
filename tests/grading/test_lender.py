"""The solution's functions, called with arguments that a notebook chose."""

import os
import socket
from collections import Counter
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from matplotlib import pyplot

from autograder.grading import lender as lending
from autograder.grading.lender import SolutionLender
from autograder.model.limits import Limits
from autograder.probe.lent import stand_in
from autograder.probe.link import Call, Stopped
from autograder.probe.wire import pack
from autograder.sandbox.host import protection
from autograder.sandbox.messages import LentCall, Setup
from tests.tiny import needs_landlock

FUNCTIONS = {
    "total": lambda n: sum(range(n)),
    "fill": lambda n: len(b"a" * n),
    "evaluate": lambda text: eval(text),
    "draw": lambda xs: pyplot.figure() and None,
    "count": lambda xs: Counter(xs),
    "sort": lambda xs: xs.sort(),
    "apply": lambda f, x: f(x),
    "read": lambda path: Path(path).read_text(),
    "write": lambda path: Path(path).write_text("a"),
    "socket": lambda: socket.socket().close(),
    "variable": lambda name: os.environ.get(name),
    "descriptor": lambda number: os.read(number, 9),
    "import": lambda: __import__("this").__name__,
}


@pytest.fixture
def lent(tmp_path, monkeypatch):
    pyplot.switch_backend("agg")
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path / "data")
    setup = Setup(Limits(call_seconds=0.5, memory_mb=100), protection.choose(), (str(tmp_path),))
    with closing(SolutionLender(FUNCTIONS, setup, tmp_path / "worker/notebook")) as lender:
        yield lambda name, *within: stand_in(name, lambda *c: lender.answer(LentCall(*c), within))


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        ("total", 10**12),
        ("fill", 10**9),
        ("evaluate", "1"),
        ("draw", [1]),
        ("count", [1]),
        ("sort", Counter()),
        ("sort", np.random.default_rng(0)),
    ],
)
def test_a_call_that_cannot_be_lent_stops_only_itself(lent, name, argument):
    with pytest.raises(Stopped):
        lent(name)(argument)
    assert lent("total")(4) == 6


def test_no_call_is_lent_while_steps_are_counted(lent):
    with pytest.raises(Stopped):
        lent("total", Call(0, pack((), None), budget=100))(4)


def test_a_view_is_changed_in_place(lent):
    values = np.array([9, 3, 2, 1])
    lent("sort")(values[1:])
    assert values.tolist() == [9, 1, 2, 3]


def test_a_callback_may_borrow_too_and_may_raise(lent):
    assert lent("apply")(lambda n: lent("total")(n) + 1, 4) == 7
    with pytest.raises(ZeroDivisionError):
        lent("apply")(lambda n: 1 / n, 0)
    assert lent("total")(4) == 6


@pytest.mark.parametrize(
    ("source", "forks"),
    [
        ("def f(): return np.random.random()", 1),
        ("made = []\ndef f(): return made.append(1) or len(made)", 2),
    ],
)
def test_each_check_meets_the_solution_as_it_was(tmp_path, monkeypatch, source, forks):
    exec(f"import numpy as np\n{source}", names := {})
    monkeypatch.setattr(os, "fork", fork := Mock(wraps=os.fork))
    setup = Setup(Limits(), protection.choose(), (str(tmp_path),))
    with closing(SolutionLender({"f": names["f"]}, setup, tmp_path / "notebook")) as lender:
        function = stand_in("f", lambda *call: lender.answer(LentCall(*call), ()))
        first = [function(), function()]
        lender.start_over()
        assert first[0] != first[1] and [function(), function()] == first
    assert fork.call_count == forks


@needs_landlock
@pytest.mark.parametrize("call", [("read", "../hidden"), ("write", "made"), ("socket",)])
def test_the_lockdown_holds_without_the_audit_hook(lent, tmp_path, monkeypatch, call):
    monkeypatch.setattr(lending, "DENIED_EVENTS", ())
    (tmp_path / "hidden").write_text("secret")
    with pytest.raises(PermissionError):
        lent(call[0])(*call[1:])


def test_the_solution_may_import_a_library_late(lent):
    assert lent("import")() == "this"


def test_it_has_neither_our_environment_nor_our_descriptors(lent, tmp_path, monkeypatch):
    monkeypatch.setenv("LMS_TOKEN", "secret")
    (tmp_path / "hidden").write_text("secret")
    with (tmp_path / "hidden").open() as file:
        assert lent("descriptor")(file.fileno()) == b""
    assert lent("variable")("LMS_TOKEN") is None
