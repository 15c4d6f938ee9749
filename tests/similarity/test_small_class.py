"""In a small class, identical work is listed however plain it is, but not before a copy."""

from autograder.similarity.compare import compare
from autograder.similarity.records import Answer, Part, Work

PLAIN = "def count(s):\n    return len(set(s))"
COPIED = """def count(s):
    bag = sorted(s)
    total = pos = 0
    while pos < len(bag):
        end = pos + 1
        while end < len(bag) and bag[end] == bag[pos]:
            end += 1
        total += 1
        pos = end
    return total"""


def work(name, *sources):
    parts = (Part(cell, "code", source) for cell, source in enumerate(sources, 1))
    return Work(name, tuple(Answer(f"q{part.cell}", (part,)) for part in parts))


def test_a_copied_function_ranks_above_the_same_one_liners():
    works = [work(name, "x = 42", PLAIN) for name in "abc"]
    works += [work(name, f"x = {n}", PLAIN) for n, name in enumerate("defg")]
    works += [work(name, "x = 42", COPIED) for name in "xyz"]
    listed = [pair.a + pair.b for pair in compare(works, floor=50)]
    assert listed == ["xy", "xz", "yz", "ab", "ac", "bc"]
