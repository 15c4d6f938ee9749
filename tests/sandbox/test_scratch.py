"""A scratch fork: checks see what ran in it, and the notebook never does."""

from contextlib import closing

import pytest

from autograder.model.limits import Limits
from autograder.notebooks.code import Segment
from autograder.probe.link import Call, Read, Stopped
from autograder.probe.wire import pack, unpack
from autograder.sandbox.host import protection
from autograder.sandbox.host.check_link import CheckLink
from autograder.sandbox.host.scratch import Scratch
from autograder.sandbox.host.session import Session
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.messages import Setup


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    with closing(WarmParent(tmp_path_factory.mktemp("scratch"))) as parent:
        parent.set_up(Setup(Limits(), protection.choose(), ()))
        yield parent


@pytest.fixture
def session(parent):
    with closing(Session(parent, {})) as session:
        session.run_cell(Segment(1, 1, "import os, threading, time\nseen = []\nf = lambda: 1"))
        yield session


def call(where, name="f"):
    with CheckLink(where).for_check(0) as link:
        read = link.ask(Read(name, opening=True), None)
        handle = unpack(read.value, lambda handle, *_: handle)
        return unpack(link.ask(Call(handle, pack(((), {}), None)), None).value, None)


def scratch(session, source, **options):
    return Scratch(session, [Segment(1, 1, source)], **options)


def printed(session, source):
    return "".join(output.text for output in session.run_cell(Segment(2, 1, source)).outputs)


def test_each_check_starts_from_the_steps_and_the_kernel_is_kept(session):
    kernel, spent = session.kernel(), session._spent
    with scratch(session, "seen.append(1)\nf = lambda: seen.append(2) or len(seen)") as tried:
        assert [call(tried), call(tried)] == [2, 2]
    assert session.is_running(kernel)
    assert session._spent == spent
    assert (call(session), printed(session, "seen")) == (1, "[]")


@pytest.mark.parametrize("where", ["{}", "f = lambda: ({}, 1)[1]"])
@pytest.mark.parametrize(
    "deed",
    [
        "print('secret')",
        "os.write(1, b'secret')",
        "open('secret', 'w').close()",
        "os.fork() or (time.sleep(0.1), os.write(1, b'secret'), os._exit(0))",
    ],
)
def test_nothing_is_left(session, deed, where):
    with scratch(session, where.format(deed)) as tried:
        assert call(tried) == 1
    assert printed(session, "time.sleep(0.2); os.listdir()") == "[]"


@pytest.mark.parametrize("fatal", ["os._exit(1)", "any(iter(int, 1))", "sum(range(10**12))"])
def test_a_hang_or_a_crash_costs_only_that_try(session, fatal):
    kernel = session.kernel()
    with scratch(session, fatal, seconds=0.2) as tried:
        assert not tried.start()
        with pytest.raises(Stopped):
            call(tried)
    with scratch(session, f"g = lambda: {fatal}", seconds=0.2) as tried:
        with pytest.raises(Stopped):
            call(tried, "g")
        assert call(tried) == 1
    assert session.is_running(kernel)


def test_no_figure_is_rendered(session):
    source = """import matplotlib.pyplot as plt
plt.figure().savefig = lambda *a, **k: seen.append(1)
plt.plot([1, 2])
plt.show()
f = lambda: len(seen)"""
    with scratch(session, source) as tried:
        assert (call(tried), tried.errors) == (0, [None])


def test_nothing_comes_back_from_a_session_aside(session):
    session.run_cell(Segment(2, 1, "import mmap\nshared = mmap.mmap(-1, 1)\nf = lambda: 2"))
    with session.aside(session.history) as other, scratch(other, "shared[0] = 7") as tried:
        assert call(tried) == 2
    assert printed(session, "shared[0]") == "0"
    with session.aside(session.history[:1]) as earlier:
        assert call(earlier) == 1


def test_a_scratch_of_a_scratch_starts_from_its_steps(session):
    with scratch(session, "seen.append(1)") as outer:
        for _ in range(2):
            with scratch(outer, "seen.append(2)\nf = lambda: len(seen)") as inner:
                assert call(inner) == 2
