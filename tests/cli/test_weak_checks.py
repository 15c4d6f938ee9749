"""`verify` on assignments with weak checks, and on the same once they are mended."""

import re
from textwrap import dedent, indent

import numpy as np

from autograder.authoring.weak_checks.behaviour import same
from autograder.authoring.weak_checks.search import _change
from autograder.model.records import Cell
from tests.tiny import autograder, make_course

HEAD = "import numpy as np\nimport pytest\nfrom autograder.checks import check, expect\n"


def course(root, *questions):
    """Each question is a signature, its task, its solution's body and its check's body."""
    master, hidden = [Cell("markdown", "# Tiny"), Cell("code", "import numpy as np")], HEAD
    for signature, task, body, check in questions:
        name = signature.partition("(")[0]
        marked = indent(f"# BEGIN SOLUTION\n{dedent(body).strip()}\n# END SOLUTION", "    ")
        master += [
            Cell("raw", f"# BEGIN QUESTION\nname: {name}\npoints: 1\ndefines: [{name}]"),
            Cell("markdown", f"### {name}\n\n{task}"),
            Cell("raw", "# BEGIN SOLUTION"),
            Cell("code", f"def {signature}:\n{marked}"),
            Cell("raw", "# END SOLUTION"),
            Cell("raw", "# END QUESTION"),
        ]
        hidden += f'\n@check("{name}", points=1)\ndef test_{name}(nb, solution, rng):\n'
        hidden += indent(dedent(check).strip(), "    ") + "\n"
    return make_course(root, master, public="", hidden=hidden, answers="")


def advice(root, *options):
    """The findings' text, by question."""
    done = autograder(root, "verify", "--seeds", 1, "--jobs", 1, *options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "incomplete" not in done.stdout
    print(done.stdout)
    found = {}
    for name, text in re.findall(r"^  (\w+), line \d+ .*\n((?:    .*\n)+)", done.stdout, re.M):
        found[name] = found.get(name, "") + text
    return found


def compared(name, *calls):
    return "\n".join(f"assert nb.{name}({call}) == solution.{name}({call})" for call in calls)


ABOVE = "return len([value for value in values if value > limit])"
LARGEST = """
    best = values[0]
    for value in values:
        if value > best:
            best = value
    return best
"""
SEARCH = """
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low
"""
EVERY_SEARCH = """
    for values in ([], [4], [1, 3], [-2, 0, 0, 3, 5, 5, 8], [1, 2, 4, 6, 7, 9]):
        for wanted in range(-3, 11):
            assert nb.place(values, wanted) == solution.place(values, wanted)
"""


def test_plain_python(tmp_path):
    found = advice(
        course(
            tmp_path,
            ("above(values, limit)", "", ABOVE, compared("above", "[1, 5, 9], 4", "[2, 8], 9")),
            ("largest(values)", "", LARGEST, compared("largest", "[1, 5, 3]", "[2, 4, 8, 6]")),
            (
                "mended(values, limit)",
                "",
                ABOVE,
                compared("mended", "[9, 1, 4, 5, 9], 4", "[2], 9", "[], 0", "[-3, -1], -2"),
            ),
            ("place(values, wanted)", "The values are sorted.", SEARCH, EVERY_SEARCH),
        )
    )
    assert found.keys() == {"above", "largest"}
    assert "value >= limit" in found["above"]
    call, edited, right = re.search(r"(above\(.*\)) gives (\d), not (\d)", found["above"]).groups()
    above = {"above": lambda values, limit: sum(value > limit for value in values)}
    assert eval(call, above) == int(right) != int(edited)
    assert advice(tmp_path, "--no-weak-checks") == {}
    assert "Advice" not in autograder(tmp_path, "build", "--jobs", 1).stdout


SQUARE_ONLY = """
    A = rng.uniform(1, 9, (3, 3)).round(1)
    expect(nb.row_means(A)).close_to(solution.row_means(A))
"""
COVARIANCES = """
    for size in (2, 3):
        root, x = rng.uniform(1, 2, (size, size)) + 2 * np.eye(size), rng.uniform(-3, 3, size)
        expect(nb.distance(x, root @ root.T)).close_to(solution.distance(x, root @ root.T))
"""
NOISE = """
    draws = np.array(nb.noise(3000))
    assert draws.shape == (3000,) and abs(draws.mean()) < 0.1 and abs(draws.std() - 1) < 0.1
"""


def test_numpy(tmp_path):
    found = advice(
        course(
            tmp_path,
            ("row_means(A)", "", "return A.sum(axis=1) / A.shape[1]", SQUARE_ONLY),
            ("distance(x, cov)", "", "return x @ np.linalg.inv(cov)[0]", COVARIANCES),
            ("noise(n)", "", "return np.random.default_rng().normal(0, 1, n)", NOISE),
        )
    )
    assert found.keys() == {"row_means"}


def test_the_search_goes_on_after_an_edit_that_never_ends(tmp_path):
    body = f"scale = 9 * 9**9\n{ABOVE} * scale"
    check = compared("above", "[1, 5, 9], 4", "[2, 8], 9")
    found = advice(course(tmp_path, ("above(values, limit)", "", body, check)))
    assert "value >= limit" in found["above"]


def test_another_rounding_of_complex_numbers_is_no_difference():
    for right in (1 + 2j, np.array([1 + 2j, 3j]), [1 + 2j]):
        assert same(right, np.multiply(right, 1 + 1e-14))
        assert not same(right, np.conj(right))


def test_an_inserted_line_is_shown_in_its_place():
    loop = "for v in x:\n    if v:\n        n += 1"
    assert _change(loop, f"{loop}\n    break") == "      n += 1\n+ break"
    assert _change(loop, loop.replace("+=", "-=")) == "- n += 1\n+ n -= 1"
