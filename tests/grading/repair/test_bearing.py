"""Which edits are worth a figure."""

from types import SimpleNamespace

from autograder.checks.observed import Mismatch, Observation
from autograder.grading.repair.bearing import bearing_on
from autograder.grading.repair.edits import edits

SOURCE = """def heights(xs):
    [x + 1 for x in xs]
def draw(xs):
    place = 1 + 1
    low = min(xs) - 1
    plt.scatter(xs, heights(xs))
    plt.plot([low, 0], [0, 1])
    plt.subplot(1, 2, place)
    plt.xlabel("x")
"""


def lines(kinds, mistake="", aims=()):
    error = Mismatch("", mistake=mistake)
    error.aims = aims
    talk = SimpleNamespace(seen=[Observation("draw", args=(), drawn=True)])
    trial = SimpleNamespace(error=error, conversation=talk, check=SimpleNamespace(secret=False))
    kept = filter(bearing_on([trial], SOURCE), edits(SOURCE))
    return {edit.line for edit in kept if edit.kind in kinds and len(edit.patches) == 1}


def test_only_a_helper_needs_a_result():
    assert lines({"missing_return"}) == {2}


def test_no_label_mends_the_data():
    assert lines({"function"}) - lines({"function"}, aims=(print,)) == {9}


def test_no_number_mends_a_label_unless_it_may_choose_the_axes():
    assert lines({"off_by_one", "function"}, "labels_elsewhere") == {4, 6, 8, 9}
    assert 7 in lines({"extra_statement"}, "labels_elsewhere")
