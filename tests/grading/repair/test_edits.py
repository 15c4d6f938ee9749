import pytest

from autograder.checks.observed import Observation
from autograder.grading.repair.cases import Marker, fit_to_answer, goals
from autograder.grading.repair.chain import Chain
from autograder.grading.repair.edits import edits
from autograder.grading.repair.search import Search
from autograder.probe.screening import Screen

COUNT = "def f(ws):\n  d = {}\n  for w in ws:\n    d[w] = d.get(w, 0) + 1\n  return d\n"
TOP = "def f(ps, k):\n  return [p[0] for p in sorted(ps, key=lambda p: p[1], reverse=True)[:k]]\n"
PRIME = """def f(n):
  if n < 2:
    return False
  for d in range(2, n):
    if n % d == 0:
      return False
  return True
"""
BEST = """def f(xs):
  best = xs[0]
  for x in xs:
    if x > best:
      best = x
  return best
"""
SORT = """def f(xs):
  out = []
  xs = list(xs)
  while xs:
    low = min(xs)
    xs.remove(low)
    out.append(low)
  return out
"""
POWER = "def f(b, n):\n  if n == 0:\n    return 1\n  return b * f(b, n - 1)\n"
PAIRS = [("a", 2), ("c", 9), ("b", 5), ("d", 1)]
INPUTS = {
    COUNT: [(list("abca"),), ([],), (list("zzz"),)],
    TOP: [(PAIRS, 2), (PAIRS, 0), (PAIRS, 3)],
    PRIME: [(n,) for n in (0, 1, 2, 3, 4, 9, 11, 25)],
    BEST: [([3, 9, 2],), ([-4, -2, -7],), ([5],), ([8, 1, 3],)],
    SORT: [([3, 1, 2, 1],), ([],), ([9, 4],)],
    POWER: [(2, 5), (3, 0), (5, 2)],
}
# Synthetic slips: the right code, the line that is blamed, and what is replaced in it.
SLIPS = [
    (COUNT, [4], {"d.get(w, 0)": "d[w]"}),
    (COUNT, [2, 4], {"{}": "[]", "w, 0": "w, 1"}),
    (COUNT, [5], {"return d": "print(d)"}),
    (TOP, [2], {", reverse=True": ""}),
    (TOP, [2, 2], {"[p[0]": "[p[1]", ":k]": ":k + 1]"}),
    (PRIME, [7], {"  return True": "    return True"}),
    (PRIME, [2, 5], {"n < 2": "n <= 2", "%": "/"}),
    (BEST, [2], {"xs[0]": "0"}),
    (BEST, [5], {"best = x\n": "best == x\n"}),
    (SORT, [7, 8], {"out.append": "outt.append", "return out": "return outt"}),
    (SORT, [7], {"out.append": "out = out.append"}),
    (SORT, [5, 6], {"min": "max", "remove": "pop"}),
    (POWER, [4], {"n - 1": "n"}),
    (POWER, [3, 4], {"return 1": "return 0", "return b *": "b *"}),
]


@pytest.mark.parametrize(("right", "lines", "changes"), SLIPS)
def test_slips_in_other_tasks_are_located(right, lines, changes):
    wrong, solution = right, {"__name__": "__main__"}
    for old, new in changes.items():
        wrong = wrong.replace(old, new)
    exec(right, solution)
    seen = [Observation("f", None, args) for args in INPUTS[right]]
    marker = Marker(goals([(0, None, seen)], solution), Screen({"__name__": "__main__"}).run)
    fit_to_answer(marker, wrong, {0})
    chain = next(Search(marker).fixes(wrong))
    assert sorted(line for line, _ in chain.lines()) == lines


def test_layout_and_comments_stay():
    source = "def f(é, b):\n\t# größer\n\treturn (é)<b  # so\n"
    assert source.replace("<", "<=") in [edit.source for edit in edits(source)]


@pytest.mark.parametrize("source", INPUTS)
def test_edits_are_repeatable_and_each_has_a_sentence(source):
    found = list(edits(source))
    assert found == list(edits(source))
    assert all(edit.sentence and 1 <= edit.line <= source.count("\n") for edit in found)


def test_code_that_is_not_python_has_none():
    assert list(edits("def f(:")) == []


def test_a_chain_gives_lines_of_the_first_source_and_can_lose_an_edit():
    guard = next(edit for edit in edits(BEST) if edit.kind == "empty_input")
    compare = next(edit for edit in edits(guard.source) if "x >= best" in edit.source)
    chain = Chain(BEST, (guard, compare))
    assert [line for line, _ in chain.lines()] == [2, 4]
    assert [each.source for each in chain.shorter()] == [BEST.replace(">", ">=")]


def test_a_number_is_moved_by_one_only_once():
    def moved(chain, source):
        return next(e for e in edits(chain.source) if (e.kind, e.source) == ("off_by_one", source))

    chain = Chain("a = 0\nb = 5\n")
    chain = chain.then(moved(chain, "a = -1\nb = 5\n"))
    other = moved(chain, "a = -1\nb = 6\n")
    assert not chain.is_nudged_again(other)
    chain = chain.then(other)
    assert chain.is_nudged_again(moved(chain, "a = -2\nb = 6\n"))


BOOK = """def mean(xs):
  return sum(xs) / len(xs)
def f(book):
  return max(book, key=lambda name: mean(book[name]))
"""
BOOKS = [{"a": [50, 60, 70], "b": [90], "c": [20, 95]}, {"z": [71, 71], "a": [71, 72]}]
BOOKS += [{"a": [1, 1], "b": [4, 5, 9]}, {"a": [9], "b": [1, 2]}]
WORDS = "def f(text):\n  return text.lower().split()\n"
SQUARES = "import numpy as np\ndef f(r):\n  return np.sum(np.array(r) ** 2)\n"


@pytest.mark.parametrize(
    ("right", "inputs", "changes", "told"),
    [
        (BOOK, BOOKS, {"/": "//", "max": "min"}, [(2, "operator"), (4, "function")]),
        (BOOK, BOOKS, {", key=lambda name: mean(book[name])": ""}, [(4, "argument")]),
        (WORDS, ["A b", "c"], {".lower()": ""}, [(2, "missing_step")]),
        (COUNT, ["abca", ""], {"= d.get(w, 0) +": "+="}, [(4, "start_value")]),
        (SQUARES, [[1, 2], [3, -1]], {" ** 2)": ") ** 2"}, [(3, "brackets")]),
    ],
)
def test_the_kind_of_slip_is_the_true_one(right, inputs, changes, told):
    wrong, solution = right, {"__name__": "__main__"}
    for old, new in changes.items():
        wrong = wrong.replace(old, new)
    exec(right, solution)
    seen = [Observation("f", None, (each,)) for each in inputs]
    marker = Marker(goals([(0, None, seen)], solution), Screen({"__name__": "__main__"}).run)
    fit_to_answer(marker, wrong, {0})
    chain = next(Search(marker).fixes(wrong))
    assert sorted((line, edit.kind) for line, edit in chain.lines()) == told


def test_an_edit_to_text_that_another_wrote_is_not_told():
    chain = Chain("def f(xs):\n  hi = 0\n  return hi\n")
    for text in ("hi = len(xs)", "hi = max(xs)"):
        chain = chain.then(next(e for e in edits(chain.source) if text in e.source))
    assert [(line, edit.kind) for line, edit in chain.lines()] == [(2, "value")]
