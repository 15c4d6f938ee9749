import linecache
import random

import pytest

from autograder.checks import Mismatch, expect_growth
from autograder.checks.nb_fixture import Conversation, NotebookNames
from autograder.checks.observed import observations
from autograder.probe.namespace import Answers

IMPORTS = "import bisect, collections, functools, heapq, itertools\nimport numpy as np\n"


def growth(code, at_most, inputs=lambda n: random.Random(0).sample(range(n), n), **options):
    source = IMPORTS + (code if "def f(" in code else f"def f(a):\n    {code}")
    file = f"<growth {hash(source)}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    names = {"__name__": "__main__"}
    exec(compile(source, file, "exec"), names)
    before, conversation = names["f"], Conversation(Answers(names))
    code_before = getattr(before, "__code__", None)
    token = observations.set(conversation.seen)
    try:
        return expect_growth(NotebookNames(conversation).f, inputs, at_most=at_most, **options)
    finally:
        observations.reset(token)
        assert getattr(before, "__code__", None) is code_before


@pytest.mark.parametrize(
    "code",
    [
        "return [x in a for x in a]",
        "return [a.index(x) for x in a]",
        "return [list.count(a, x) for x in a]",
        "return [sum(a) for x in a]",
        "return [max(map(abs, a)) for x in a]",
        "return [sum(range(x)) for x in a]",
        "return [len(a[i:]) for i in range(len(a))]",
        "s = ''\n    for x in a: s = str(x) + s",
        "s = ()\n    for x in a: s += (x,)",
        "s = []\n    for x in a: s = s + [x]",
        "while a: a.pop(0)",
        "while a: del a[0]",
        "while a: _, *a = a",
        "b = []\n    for x in a: b.insert(0, x)",
        "return sum([[x] for x in a], [])",
        "return [x in set(a) for x in a]",
        "return [collections.Counter(a)[x] for x in a]",
        "b = np.array(a)\n    return [(b == x).sum() for x in a]",
        "for _ in range(300_000): pass\n    return [x in a for x in a]",
        "class Bag:\n    def has(self, a, x): return x in a\n"
        "def f(a): return [Bag().has(a, x) for x in a]",
        "exec('def g(a):\\n for x in a:\\n  for y in a: pass')\ndef f(a): g(a)",
    ],
)
def test_hidden_work_does_not_pass_as_linear(code):
    with pytest.raises(Mismatch, match=r"but it grows"):
        growth(code, "n")


MERGE_SORT = """def f(a):
    if len(a) < 2: return a
    left, right, out = f(a[:len(a) // 2]), f(a[len(a) // 2:]), []
    while left and right:
        out.append((left if left[-1] > right[-1] else right).pop())
    return left + right + out[::-1]"""
SEARCH = """low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if a[middle] < 10**9 else (low, middle)"""


@pytest.mark.parametrize(
    ("code", "order", "too_low"),
    [
        ("return a[0] + len(a)", "1", None),
        (SEARCH, "log n", "1"),
        ("seen = set()\n    for x in a:\n        if x not in seen: seen.add(x)", "n", "sqrt n"),
        ("b = []\n    for x in a: b += [x]\n    return ''.join(map(str, b))", "n", "log n"),
        ("s = ''\n    for x in a: s += f'{x}, '", "n", "log n"),
        ("s = ''\n    for x in a: s = s + str(x)", "n", "log n"),
        ("s = set(a)\n    return [{x}.issubset(s) for x in a]", "n", "log n"),
        ("q = collections.deque(a)\n    while q: q.popleft()", "n", "log n"),
        ("for x in a:\n        for _ in range(5000): pass", "n", None),
        ("def f(a, i=0):\n    return i < len(a) and f(a, i + 1)", "n", None),
        ("return (x for x in a)", "n", "1"),
        ("return sorted(a)", "n log n", "n"),
        ("heapq.heapify(a)\n    while a: heapq.heappop(a)", "n log n", "n"),
        (MERGE_SORT, "n log n", "n"),
        ("return [x * y for i, x in enumerate(a) for y in a[:i]]", "n**2", "n log n"),
        ("return [sum(a) for x in a for y in a]", "n**3", "n**2"),
    ],
)
def test_each_order_is_told_from_a_lower_one(code, order, too_low):
    assert growth(code, order)
    if too_low:
        with pytest.raises(Mismatch) as failed:
            growth(code, too_low)
        assert f" like `{order}`" in failed.value.message


def test_the_count_is_fixed():
    assert growth("for x in a: x in a", "n**2", sizes=[2, 4, 8]) == {2: 8, 4: 19, 8: 53}


def test_a_budget_stops_an_exponential_answer_that_catches_everything():
    fib = "def f(n):\n    try: return n if n < 2 else f(n - 1) + f(n - 2)\n    except: return 0"
    with pytest.raises(Mismatch, match="more than 100,000 steps for n = 64, where it was stopped"):
        growth(fib, "n", int, budget=100_000)
    assert growth(f"@functools.cache\n{fib}", "n", int, budget=100_000)
