import random

import pytest

from autograder.similarity.records import Part
from autograder.similarity.traits import Reader, Starter

STUB = "def place(x, seq):\n    # Write your own answer below this line\n    ..."
PLAIN = """def place(x, seq):
    count = 0
    last = len(seq)
    for item in seq:
        if x > item and item != 0:
            count += 1
        else:
            return count
    return min(count, last)
"""


def traits(*cells):
    parts = [Part(number, "code", source) for number, source in enumerate(cells, 1)]
    return Reader(Starter([Part(1, "code", STUB)])).traits(parts)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("count", "tally"),
        ("seq", "values"),
        ("x > item", "item < x"),
        ("x > item", "not x <= item"),
        ("x > item and item != 0", "0 != item and (x >\n    item)"),
        ("x > item and item != 0", "not (item == 0 or item >= x)"),
        ("count += 1", "count = 1 + count  # one more"),
        ("count = 0\n    last = len(seq)", "last = len(seq)\n    count: int = 0"),
        ("count = 0", "count = 0\n    spare = []\n    spare.append(count)\n    print(x)"),
        ("count = 0", "count = 0\n    if 1 > 2:\n        return 7"),
        ("return min(count, last)", "best = min(count, len(seq))\n    return best\n    count = 9"),
        ("def place", "def unused(n):\n    return n * 3\ndef place"),
        ("item in seq:", "item in seq"),
        ("len(seq)", "len(seq"),
        ("count = 0", "count = 0 ?!"),
        ("count += 1", "count\xa0+= 1"),
        ("        else:", "        else"),
    ],
)
def test_a_disguise_leaves_the_shape(old, new):
    assert old in PLAIN
    assert traits(PLAIN.replace(old, new)).shape == traits(PLAIN).shape != 0


@pytest.mark.parametrize(
    ("old", "new"), [("x > item", "x >= item"), ("x > item", "x < item"), ("min(", "max(")]
)
def test_another_program_has_another_shape(old, new):
    assert traits(PLAIN.replace(old, new)).shape != traits(PLAIN).shape


def test_a_name_that_is_given_a_new_value_from_itself_stays():
    assert 0 != traits("table = table.dropna()").shape != traits("table = table.fillna(0)").shape


def test_typeset_signs_are_read_as_plain_ones():
    assert traits("y = f(a \u2013 1, \u201cb\u201d)").shape == traits("y = f(a - 1, 'b')").shape


def test_the_order_of_cells_does_not_count():
    helper, main = "def twice(n):\n    return n + n", "def place(x, seq):\n    return twice(x)"
    assert traits(helper, main).shape == traits(main, helper).shape != 0


def test_the_starter_has_no_traits_however_it_is_laid_out():
    found = traits(STUB.replace("    ", "\t") + "\n\n")
    assert (found.shape, found.code, found.words) == (0, {}, {})


def test_a_reader_keeps_apart_code_that_only_looks_alike():
    reader = Reader(Starter([]))
    sources = (
        "y = f(a, axis=0)",
        "y = f(a, ddof=0)",
        "a = 1\nb = 2\ny = a - b",
        "a = 1\nb = 2\ny = b - a",
    )
    assert len({reader.traits([Part(1, "code", text)]).shape for text in sources}) == 4


def test_damaged_code_never_raises_and_keeps_most_of_its_traits():
    chance, whole, kept = random.Random(0), traits(PLAIN).code.keys(), []
    for _ in range(300):
        at = chance.randrange(len(PLAIN))
        damaged = PLAIN[:at] + chance.choice(["", *"([:'\"\\\t\n\0=%!é"]) + PLAIN[at + 1 :]
        kept.append(len(whole & traits(damaged).code.keys()) / len(whole))
    assert sum(kept) / len(kept) > 0.5


@pytest.mark.parametrize(
    "source",
    ["x = " + "1 + " * 2000 + "1", "(" * 5000, "x = 0x" + "f" * 9000, "x = '\ud800'", "%%bash\nls"],
    ids=range(5),
)
def test_odd_code_equals_itself(source):
    assert traits(source).shape == traits(source + "\n").shape != 0
