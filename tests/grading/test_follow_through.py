"""One mistake costs once, and a second try gives a notebook nothing else."""

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from autograder.model.records import Assignment, Cell, Question, Why
from autograder.service.fingerprint import what_is_scored
from tests.tiny import REPOSITORY, failure, grading, make_course, question, scores

SECRET = "731.25"
RIGHT = {
    "base": f"base = {SECRET}",
    "scaled": "scaled = base * factor",
    "double": "def double(n):\n    return 2 * n",
    "quad": "def quad(n):\n    return double(double(n))",
    "octo": "def octo(n):\n    return double(quad(n))",
    "shift": "def shift(n):\n    return double(n) + base",
    "twice": "def twice(n):\n    return n + n",
    "strict": "def strict(n):\n    return double(n) + 1",
    "push": "def push(rows, n):\n    if n < 0:\n        raise ValueError('negative')\n"
    "    rows[0].append(n)\n    print('pushed')\n    return rows",
    "fill": "def fill(n):\n    rows = [row := []]\n    try:\n        assert push(rows, n) is rows\n"
    "    except ValueError:\n        return None\n    return row",
    "apply": "def apply(f, n):\n    return sum(f(k) for k in range(n))",
    "squares": "def squares(n):\n    return apply(lambda k: k * k, n)",
    "order": "def order(xs):\n    return np.sort(xs)",
    "least": "def least(xs):\n    return min(xs) if len(xs) > 3 else order(xs)[0]",
    "save": "def save(path):\n    return open(path, 'w').write('a') if path else 1",
    "saved": "def saved():\n    return save('')",
    "Box": "class Box:\n    size = 3",
    "boxed": "boxed = Box().size",
}
GIVEN = "import numpy as np\nfactor = 2"
CHECKS = {
    "base": ["nb.base == solution.base"],
    "scaled": ["nb.scaled == solution.scaled"],
    "double": ["nb.double(7) == 14"],
    "quad": ["nb.quad(7) == 28", "nb.quad(-7) == -28"],
    "octo": ["nb.octo(7) == 56"],
    "shift": ["nb.shift(7) == solution.shift(7)"],
    "twice": ["nb.twice(7) == 14"],
    "strict": ["nb.strict(7) == 15"],
    "push": ["nb.push([[]], 1) == [[1]]"],
    "fill": ["[nb.fill(1), nb.fill(-1), capsys.readouterr().out[-7:]] == [[1], None, 'pushed\\n']"],
    "apply": ["nb.apply(abs, 4) == 6"],
    "squares": ["nb.squares(4) == 14"],
    "order": ["list(nb.order([2, 1])) == [1, 2]"],
    "least": ["nb.least([3, 1]) == 1", "nb.least.without('sort')([5, 4, 3, 1]) == 1"],
    "save": ["nb.save('') == 1"],
    "saved": ["nb.saved() == 1"],
    "Box": ["nb.Box().size == 3"],
    "boxed": ["nb.boxed == 3"],
}
WRONG_DOUBLE = "def double(n):\n    return n + 2"
USES_DOUBLE = {"double", "strict"}  # what a wrong `double` costs, as `strict` has no second try


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    master, hidden = [Cell("code", GIVEN)], "from autograder.checks import check\n"
    for name, source in RIGHT.items():
        opening, *rest = question(name, len(CHECKS[name]), name, source)
        off = "\nfollow_through: false" * (name == "strict")
        master += [Cell("raw", opening.source + off), *rest]
        for number, test in enumerate(CHECKS[name]):
            fixtures = "nb, solution" + ", capsys" * ("capsys" in test)
            hidden += f"@check('{name}', points=1)\ndef test_{name}_{number}({fixtures}):\n"
            hidden += f"    assert {test}\n"
    root = make_course(tmp_path_factory.mktemp("course"), master, "", hidden, "")
    with grading(root) as grade:
        yield lambda *below, **answers: grade(GIVEN, *(RIGHT | answers).values(), *below)


def lost(run):
    return {name for name, score in scores(run).items() if score < len(CHECKS[name])}


def result(run, name):
    return next(each for each in run.questions if each.id == name)


def test_right_answers_get_no_second_try(grade):
    run = grade()
    assert not lost(run)
    assert not any(each.note for each in run.questions)


@pytest.mark.parametrize(
    "double",
    [
        WRONG_DOUBLE,
        "",
        "double = ...",
        "def double(n):\n    ...",
        "def double(n) return",
        "1 / 0\ndouble = lambda n: 2 * n",
        "from math import sqrt as double",
        "def double(n):\n    while True: pass",
    ],
)
def test_a_wrong_function_costs_once_down_a_chain(grade, double):
    run = grade(double=double)
    assert lost(run) == USES_DOUBLE
    assert "with `double` put right" in result(run, "octo").note


@pytest.mark.parametrize(
    "answers",
    [
        {"base": "base = 0"},
        {"base": ""},
        {"base": "base = 1 / 0"},
        {"base": "while True: base = 1"},
        {"base": "", "scaled": "base = 1\nscaled = base * factor"},
        {"base": "base = 1", "scaled": "k = []\nk.append(base)\nscaled = sum(k)\nscaled *= 2"},
        {"base": "base = 1\nk = 2", "scaled": "scaled = base * k\nk = 5"},
    ],
)
def test_a_wrong_value_costs_once(grade, answers):
    assert lost(grade(**answers)) == {"base"}


@pytest.mark.parametrize(
    ("parameters", "call"),
    [("k", "k=n"), ("n, by=2", "n, 2"), ("k, *, loud=False", "loud=False, k=n"), ("n", "n=n")],
)
def test_a_call_by_the_students_own_parameters_is_put_right(grade, parameters, call):
    quad = f"quad = lambda n: 2 * double({call})"
    run = grade(double=f"def double({parameters}):\n    return 0", quad=quad)
    assert (lost(run), run.doubts) == (USES_DOUBLE, ())


def test_an_argument_that_the_solution_lacks_leaves_the_grade_in_doubt(grade):
    run = grade(double="double = lambda n, by=2: n + by", quad="quad = lambda n: double(n, 4)")
    assert "quad" in lost(run)
    (doubt,) = (each.text for each in run.doubts if "'quad'" in each.text)
    assert "passed an argument that the student's function takes" in doubt


def test_such_an_argument_counts_in_a_needed_cell_and_in_no_other(grade):
    double, quad = "double = lambda n, by=2: n + by", "quad = lambda n: double(n) * k"
    assert not grade("double(1, 4)", "k = 3", double=double, quad=quad).doubts
    below = "k = double(1, 4)", "grader.check('quad')"
    assert any("'quad'" in doubt.text for doubt in grade(*below, double=double, quad=quad).doubts)


def test_a_call_that_neither_function_takes_is_the_students_slip(grade):
    run = grade(double=WRONG_DOUBLE, quad="quad = lambda n: 2 * double(k=n)")
    assert "quad" in lost(run) and not run.doubts


def test_two_wrong_answers_and_an_alias(grade):
    shift = "d = double\ndef helper(n, d=d):\n    return d(n)\nshift = lambda n: helper(n) + base"
    run = grade(base="base = 1", double=WRONG_DOUBLE, shift=shift)
    assert lost(run) == {"base", *USES_DOUBLE}
    assert "`base` and `double`" in result(run, "shift").note


def test_an_answer_is_tried_where_it_was_checked(grade):
    run = grade("grader.check('scaled')", "factor = 9", "del scaled", base="base = 1")
    assert lost(run) == {"base"}


def test_a_second_slip_still_costs_and_blames_nothing(grade):
    run = grade(double=WRONG_DOUBLE, quad="quad = lambda n: double(n)")
    assert lost(run) == {"quad", *USES_DOUBLE}
    found = failure(run, "quad")
    assert (found.caused_by, result(run, "quad").note) == ("", "")
    assert "double" not in found.message
    assert not run.doubts


def test_a_partly_better_try_counts_whole(grade):
    run = grade(double=WRONG_DOUBLE, quad="quad = lambda n: abs(double(double(n)))")
    assert scores(run)["quad"] == 1
    assert (failure(run, "quad").example, failure(run, "quad").caused_by) == (None, "")


@pytest.mark.parametrize(
    "quad",
    [
        "quad = lambda n: max(double(double(n)) for _ in range(500_000))",
        "k = max(double(2) for _ in range(500_000))\nquad = lambda n: double(n) * k / 2",
        "def quad(n):\n    if double(n) == 2 * n: import lacking\n    return double(double(n))",
    ],
)
def test_a_second_try_that_the_grader_cannot_finish_leaves_the_grade_in_doubt(grade, quad):
    run = grade(double=WRONG_DOUBLE, quad=quad)
    assert [d.why for d in run.doubts if "'quad' was tried again" in d.text] == [Why.PASSED_OVER]


def test_a_question_that_turns_it_off_is_told_the_cause(grade):
    found = failure(grade(double=WRONG_DOUBLE), "strict")
    assert found.caused_by == "double"
    assert found.message.endswith("With `double` put right, this check passes.")


def test_an_answer_that_needs_the_mistake_keeps_its_score(grade):
    run = grade(double="double = lambda n: 4 * n", quad="quad = lambda n: double(abs(n))")
    assert (scores(run)["quad"], result(run, "quad").note) == (1, "")


def test_the_solution_answers_no_other_question(grade):
    assert "twice" in lost(grade(double="", twice="twice = lambda n: double(n)"))
    assert lost(grade(base="base = 0", scaled="scaled = 0 * base")) == {"base", "scaled"}


def test_changes_in_place_errors_prints_and_callbacks_cross(grade):
    assert lost(grade(push="push = print", apply="apply = max")) == {"push", "apply"}


def test_the_solution_makes_no_forbidden_call_for_the_student(grade):
    run = grade(order="order = list", least="least = lambda xs: order(xs)[0]")
    assert [check.outcome for check in result(run, "least").checks] == ["passed", "failed"]


def test_a_class_is_not_put_right(grade):
    assert lost(grade(Box="class Box:\n    size = 4")) == {"Box", "boxed"}


def test_arguments_cannot_turn_the_solution_on_the_grader(grade, tmp_path):
    run = grade(
        save="save = lambda path: 0",
        saved=f"saved = lambda: save({str(tmp_path / 'made')!r})",
        double=WRONG_DOUBLE,
        quad="quad = lambda n: double(object())",
    )
    assert {"saved", "quad"} <= lost(run)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "leak",
    [
        "print(base)",
        "raise ValueError(base)",
        "raise type(f'E{base}', (Exception,), {})",
        "return base",
        "open('kept', 'w').write(str(base))",
        "import os; os.write(1, str(base).encode())",
    ],
)
def test_nothing_of_a_second_try_reaches_the_run(grade, leak):
    quad = "def quad(n):\n    if n > 0: return double(double(n))\n"
    quad += f"    base = double(365.625)\n    {leak}"
    shift = f"def shift(n):\n    {leak}\n    return 0"
    look = "import os; print([open(f).read() for f in os.listdir() if f == 'kept'])"
    run = grade(look, base="base = 1\nprint(base)", double=WRONG_DOUBLE, quad=quad, shift=shift)
    assert result(run, "quad").note
    shown = [run.cells, run.notes, run.doubts, run.questions[1:]]  # `base` shows its own to staff
    assert SECRET.encode() not in msgpack.encode(shown)


@pytest.mark.parametrize(("half", "sound"), [("0.5", True), ("1.0", False)])
def test_a_wrong_distance_under_a_density(half, sound):
    distance = "def mahalanobis_sq(x, mean, cov):\n    return (x - mean) @ cov @ (x - mean)"
    density = f"""def gaussian_pdf(x, mean, cov):
    scale = np.sqrt(np.linalg.det(2 * np.pi * cov))
    return np.exp(-{half} * mahalanobis_sq(x, mean, cov)) / scale"""
    with grading(REPOSITORY, "gaussians") as grade:
        run = grade("import numpy as np", distance, density)
    first, second = (each for each in run.questions if each.answer in (distance, density))
    assert first.failure
    assert (not second.failure, bool(second.note)) == (sound, sound)


def test_only_turning_it_off_changes_what_a_stored_grade_depends_on():
    asked = Question("q", "Q", 1, defines=("x",))
    on, off = (
        what_is_scored(Assignment("a", "A", (replace(asked, follow_through=value),)))
        for value in (True, False)
    )
    assert on == ([("q", 1.0, False, ("x",))], {}) != off
