"""A report on a student's class names what went wrong."""

from tests.checks.test_plain_python import LIMITS, asked
from tests.tiny import failure, grading, make_course

BAG = """class Bag:
    def __init__(self, *items): self.items = items
    def __len__(self): return len(self.items)
    def __iter__(self): yield from self.items
    def __eq__(self, other): return self.items == other.items"""
HIDDEN = """
import pytest
from autograder.checks import check, expect

@check("equal", points=1)
def test_equal(nb): assert nb.Bag(4) == nb.Bag(4)

@check("items", points=1)
def test_items(nb): expect(list(nb.Bag(4, 5))).equals([4, 5])

@check("error", points=1)
def test_error(nb):
    with pytest.raises(nb.Empty):
        nb.fail()
"""
ERROR = "class Empty(Exception): pass\ndef fail(): raise Empty"


def test_equality_iteration_and_exception_classes(tmp_path):
    master = [*asked("equal", "Bag", BAG), *asked("items", "x", "x = 1")]
    master += asked("error", "Empty", ERROR)
    wrong = BAG.replace("__eq__", "same").replace("from self.items", "from self.items[::-1]")
    with grading(make_course(tmp_path, master, "", HIDDEN, "", **LIMITS)) as grade:
        run = grade(wrong, "x = 1", ERROR.replace("(Exception)", ""))
    equal, items = failure(run, "equal"), failure(run, "items")
    assert "`Bag` has a right `__eq__`" in equal.message
    assert equal.example.call == "bag1 = Bag(4)\nbag2 = Bag(4)\nbag1 == bag2"
    assert (items.example.call, items.example.yours) == ("bag1 = Bag(4, 5)\nlist(bag1)", "[5, 4]")
    assert "Derive it from `Exception`" in failure(run, "error").message
