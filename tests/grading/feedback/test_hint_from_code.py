import numpy as np
import pytest

from autograder.checks.general_hints import explain_error
from autograder.grading.feedback import hint_from_code


def function(*lines):
    return "\n    ".join(["def f(x, y):", *lines])


def mistakes(found):
    return [smell.mistake for smell in found]


@pytest.mark.parametrize(
    ("lines", "mistake"),
    [
        (["return x ** 1/2"], "power_before_division"),
        (["return x > 0.5 == y"], "chained_comparison"),
        (["return x.all() == y.all()"], "reduced_too_soon"),
        (["plt.xlabel = 'x'"], "label_assigned"),
        (["np.append(x, y)", "return x"], "result_dropped"),
        (["return y - x.mean"], "method_not_called"),
        (["out.append(x)"], "list_outside"),
    ],
)
def test_faults_are_named(lines, mistake):
    assert mistakes(hint_from_code.faults(function(*lines))) == [mistake]


@pytest.mark.parametrize(
    "lines",
    [
        ["return x ** (1/2) + x ** 2 / 2"],
        ["return (x > 0.5) == y, 0 < x <= y"],
        ["total = np.sum", "return total(x) - x.mean()"],
        ["out = []", "out.append(x)", "return np.append(out, y)"],
        ["return ("],
    ],
)
def test_other_code_has_no_faults(lines):
    assert not list(hint_from_code.faults(function(*lines)))


def test_only_data_from_outside_is_named():
    source = function("z = 1", "return x + z + example + helper(y)")
    [found] = hint_from_code.outside_data(source, ["f"], {"x", "z", "example"})
    assert "`example`" in found.hint


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("np.ones(2) ^ 2", "`**`"),
        ("1.0 - np.ones(2).mean", "Call it"),
        ("np.ones(2).T()", "Round brackets"),
        ("np.pi(2)", "Write `*`"),
        ("[1, 2] - 1", "`np.array`"),
        ("np.ones(2, 1)", "brackets of its own"),
        ("np.ones(2)[2]", "past the end"),
        ("np.ones(2) @ 2", "`@` needs"),
        ("np.norm", "spelling"),
    ],
)
def test_real_errors_are_explained(code, words):
    with pytest.raises((TypeError, ValueError, IndexError, AttributeError)) as error:
        eval(code, {"np": np})
    assert words in explain_error(str(error.value))
