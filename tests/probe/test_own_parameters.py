import pytest

from autograder.probe.own_parameters import parameters_of, translator


@pytest.mark.parametrize(
    ("solution", "own", "call", "made", "is_sure"),
    [
        ("x, n", "x, n=2", "5", {"x": 5, "n": 2}, True),
        ("x, n=1", "v, n=2", "5", {"x": 5, "n": 1}, True),
        ("x, n=1", "v, n=2", "5, 2", {"x": 5, "n": 2}, True),
        ("x, n=1", "x, *, loud=False", "5, loud=False", {"x": 5, "n": 1}, True),
        ("x, n=1", "x, loud=False", "5, False", {"x": 5, "n": 1}, False),
        ("x, n=1", "x, by=1", "5, by=3", {"x": 5, "n": 3}, False),
        ("x, n=1", "x, loud=False, n=1", "5, False, n=4", {"x": 5, "n": 4}, True),
        ("x, n", "n, x", "2, 5", {"x": 5, "n": 2}, False),
        ("x, n", "v, k, **options", "5, k=2", {"x": 5, "n": 2}, True),
        ("x, n", "v, k, *rest", "5, k=2", {"x": 5, "n": 2}, True),
        ("x, n", "n, x", "n=2, x=5", {"x": 5, "n": 2}, True),
        ("x, n", "x", "5, 2", {"x": 5, "n": 2}, True),
        ("x", "*values", "5", {"x": 5}, True),
    ],
)
def test_a_call_keeps_its_meaning_or_is_marked(solution, own, call, made, is_sure):
    right = eval(f"lambda {solution}: locals()")
    translate = translator(eval(f"lambda {own}: 0"), parameters_of(right))
    (args, kwargs), fits = translate(eval(f"(lambda *a, **k: (a, k))({call})"))
    assert (right(*args, **kwargs), fits) == (made, is_sure)
