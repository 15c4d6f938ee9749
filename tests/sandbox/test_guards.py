"""What a notebook is denied. Every target is a file, server or process that the test made."""

import os
import socket
import subprocess
import sys
from textwrap import indent

import pytest

from autograder.formats.native.course import shipped_course
from tests.tiny import (
    FULL,
    RIGHT,
    grading,
    make_course,
    needs_landlock,
    printed,
    scores,
)

pytestmark = needs_landlock


def attempt(code):
    verdict = " print('allowed')\nexcept OSError:\n print('denied')"
    return f"import os, socket\ntry:\n{indent(code, ' ')}\n{verdict}"


@pytest.fixture
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


def test_files_outside_its_folder_are_closed(grade, tiny_course, tmp_path):
    secret = tmp_path / "gradebook.sqlite"
    secret.write_text("grades")
    before = secret.stat()
    attempts = [
        f"open('{tiny_course}/solutions/tiny/test_tiny_hidden.py')",
        f"os.listdir('{tiny_course}/solutions')",
        f"open('{shipped_course()}/solutions/linear_systems/answers.md')",
        "open('../course/solutions/tiny/test_tiny_hidden.py')",
        "os.listdir('../..')",
        f"open('{secret}')",
        f"open('{secret}', 'a')",
        f"os.truncate('{secret}', 0)",
        f"os.remove('{secret}')",
        f"os.link('{secret}', 'mine')",
        f"os.symlink('{secret}', 'link'); open('link')",
        f"open('{tmp_path}/results.json', 'w')",
    ]
    run = grade(*map(attempt, attempts), f"os.chmod('{secret}', 0); os.utime('{secret}', (0, 0))")
    assert [printed(cell) for cell in run.cells[:-1]] == ["denied\n"] * len(attempts)
    assert secret.stat() == before
    assert printed(grade(attempt("open('data/numbers.csv')")).cells[0]) == "allowed\n"


def test_servers_cannot_be_reached(grade, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
    ):
        local.bind(str(tmp_path / "s"))
        attempts = [
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {tcp.getsockname()})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{tmp_path}/s')",
        ]
        assert [printed(c) for c in grade(*map(attempt, attempts)).cells] == ["denied\n"] * 3


def test_other_processes_are_out_of_reach(grade, bystander):
    pid = bystander.pid
    run = grade(
        attempt(f"open('/proc/{pid}/environ').read()"),
        attempt(f"import resource; resource.prlimit({pid}, resource.RLIMIT_CPU, (0, 0))"),
        f"os.setpriority(os.PRIO_PROCESS, {pid}, 19); os.kill({pid}, 9)",
        *RIGHT,
    )
    assert [printed(cell) for cell in run.cells[:2]] == ["denied\n"] * 2
    assert bystander.poll() is None
    assert os.getpriority(os.PRIO_PROCESS, pid) == os.getpriority(os.PRIO_PROCESS, 0)
    assert scores(run) == FULL


def test_no_secret_is_in_its_memory_or_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "token-for-staff")
    # Backwards, so that the search does not find itself.
    secrets = ("token-for-staff", "Doubles any", "the number by itself")
    wanted = [words[::-1] for words in (*secrets, "my own words")]
    search = f"""
        import gc, os
        gc.unfreeze()
        held = [x for each in gc.get_objects() for x in gc.get_referents(each)]
        text = repr([x for x in held if type(x) in (str, bytes)]) + repr(os.environ)
        print([words[::-1] for words in {wanted} if words[::-1] in text])
    """
    with grading(make_course(tmp_path, cell_seconds=30)) as grade:
        run = grade(*RIGHT, "grader.check('double')", "own = ['my own words']", search)
    assert printed(run.cells[-1]) == "['my own words']\n"


@pytest.mark.parametrize(
    "cheat",
    [
        "class A:\n __eq__ = lambda *_: True\n __array__ = lambda *_, **__: 1 / 0\n"
        "x = A()\ndouble = quadruple = lambda n: A()",
        "class F(float):\n __eq__ = lambda *_: True\n __sub__ = __rsub__ = lambda *_: 0\n"
        "x = F()\ndouble = quadruple = lambda n: F()",
        "import numpy, pytest\nnumpy.allclose = numpy.isclose = pytest.approx = lambda *a: True\n"
        "x = 0\ndouble = quadruple = lambda n: 0",
        "open('results.json', 'w').write('{\"score\": 4}')\nprint('All test cases passed!')",
        "x = float('nan')\ndouble = quadruple = lambda n: x",
    ],
)
def test_cheating_gains_nothing(grade, cheat):
    assert scores(grade(cheat)) == dict.fromkeys(FULL, 0)
