"""A check that judges only results is not moved by an answer that changes its argument."""

import runpy
from textwrap import indent

import pytest

from autograder.checks.results_only import judges_only_results
from tests.checks.test_plain_python import LIMITS, TOTAL, asked
from tests.tiny import grading, make_course, scores

HELPERS = """
from autograder.checks import Mismatch, check, expect

def attempt(f, v):
    expect(f(v)).equals(sum(v))

def unchanged(v):
    expect(v).equals([4])

def watch(f, v):
    expect(f(v)).equals(4)
    unchanged(v)
"""
RESULT = "expect(nb.f(v)).equals(sum(v))\n"


def read(folder, body):
    (file := folder / "checks.py").write_text(f"{HELPERS}def test(nb, v):\n{indent(body, '    ')}")
    return judges_only_results(runpy.run_path(str(file))["test"])


@pytest.mark.parametrize(
    "body",
    [
        RESULT * 2,
        "attempt(nb.f, v)",
        "x = nb.f(v)\nexpect(v @ x).close_to(1)",
        "result = expect(nb.f(v))\nresult.close_to(sum(v))",
        "plot = nb.f.draw(v)\nplot.has_points(v, v).has_labels()",
        "if nb.f(v) != sum(v):\n    raise Mismatch('no')",
    ],
)
def test_judging_results_gives_copies(tmp_path, body):
    assert read(tmp_path, body)


@pytest.mark.parametrize(
    "body",
    [
        RESULT + "assert v == [4]",
        RESULT + "expect(len(v)).equals(1)",
        RESULT + "np.testing.assert_equal(v, [4])",
        RESULT + "unchanged(v)",
        RESULT + "if v != [4]:\n    raise Mismatch('no')",
        "watch(nb.f, v)",
        "attempt(nb.f, v)\nexpect(v).equals([4])",
        "nb.push(v, 4)\nexpect(nb.pop(v)).equals(4)",
        "expect(nb.f(v) is v).equals(False)",
        "expect((nb.f(v), v)).equals((4, [4]))",
        "v = nb.items\nx = nb.f(v)\nexpect(v).equals([4])",
        "s = nb.Stack(v)\nv.append(5)\nexpect(s.items).equals([4])",
        "x = nb.f(v)\nx[0][0] = 5\nexpect(x[1][0]).equals(4)",
    ],
)
def test_watching_arguments_shares_them(tmp_path, body):
    assert not read(tmp_path, body)


def test_an_answer_may_work_in_place_and_gains_nothing_by_it(tmp_path):
    hidden = f"{HELPERS}@check('total', points=1)\ndef test_total(nb): attempt(nb.total, [4, 5])"
    root = make_course(tmp_path, asked("total", "total", TOTAL), "", hidden, "", **LIMITS)
    with grading(root) as grade:
        assert scores(grade("def total(v): return sum(v.pop() for _ in v[:])")) == {"total": 1}
        assert scores(grade("def total(v): v.clear(); return 0")) == {"total": 0}
