"""A check that is called directly ends as it does under pytest's own protocol."""

import json
import subprocess
import sys

import pytest

CHECKS = """
import pytest
from autograder.checks import check, expect

@pytest.fixture
def two(): return 2

@check("q", points=1)
def test_right(nb, rng): expect(nb.double(n := int(rng.integers(99)))).equals(2 * n)

@check("q", points=1)
@pytest.mark.parametrize(("n", "rng"), [(1, 2), (2, 5)])
def test_cases(nb, n, rng): assert nb.double(n) == rng

@check("q", points=1)
def test_no_solution(solution): pass

@check("q", points=1)
def test_exits(nb): raise SystemExit(3)

@check("q", points=1)
def test_skips(nb): pytest.skip("no")

@check("q", points=1)
async def test_never_awaited(nb): assert False

@check("q", points=1)
def test_own_fixture(nb, two): assert nb.double(1) == two

@check("q", points=1)
def test_builtin_fixture(nb, tmp_path): assert nb.double(1) == 2

@check("q", points=1)
@pytest.mark.skip
def test_marked(nb): pass
"""
TRY_BOTH_WAYS = """
import json
from contextlib import nullcontext
from pathlib import Path
from autograder.checks.suite import with_suite
from autograder.probe.namespace import Answers

def ending(suite, check):
    link = Answers({"double": lambda n: 2 * n})
    trial = suite.try_check(check, lambda _: nullcontext(link), 7, None)
    seen = [(each.name, each.args) for each in trial.conversation.seen]
    return repr((trial.error, seen, trial.conversation.is_over))

def both(suite):
    direct = [check.name for check in suite.checks if check.plain_call]
    quick = [ending(suite, check) for check in suite.checks]
    for check in suite.checks:
        vars(check)["plain_call"] = None
    return direct, quick, [ending(suite, check) for check in suite.checks]

print(json.dumps(with_suite(Path.cwd(), [Path("test_q.py")], both)))
"""
PLAIN = "right cases[1-2] cases[2-5] no_solution exits skips never_awaited"


@pytest.mark.parametrize(
    ("conftest", "called"), [("", PLAIN), ("def pytest_runtest_setup(item): pass", "")]
)
def test_only_plain_checks_are_called_directly_and_end_the_same(tmp_path, conftest, called):
    (tmp_path / "test_q.py").write_text(CHECKS)
    if conftest:
        (tmp_path / "conftest.py").write_text(conftest)
    printed = subprocess.check_output([sys.executable, "-c", TRY_BOTH_WAYS], cwd=tmp_path)
    direct, quick, whole = json.loads(printed)
    assert direct == [f"test_{name}" for name in called.split()]
    assert quick == whole
    assert sum(each.startswith("(None") for each in quick) == 4
