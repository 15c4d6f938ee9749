import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from autograder.checks import Mismatch, as_array, expect
from autograder.checks.general_hints import HINTS, explain_error
from autograder.checks.observed import Observation, Opaque, observations
from autograder.checks.shown import LONGEST, quote, show

VECTOR = np.array([1.25, 2.71828182, 7.33333333])
MATRIX = np.array([[1.5, 2.0], [3.0, 7.0]])
TABLE = pd.DataFrame({"mass": [1.5, np.nan], "kind": ["a", "b"]}, index=["x", "y"])


@pytest.fixture(autouse=True)
def seen():
    token = observations.set([])
    yield observations.get()
    observations.reset(token)


def failure(judge, *args, **kwargs):
    with pytest.raises(Mismatch) as caught:
        judge(*args, **kwargs)
    return caught.value


@pytest.mark.parametrize(
    "value",
    [
        [1, 2.5],
        (np.int8(1), np.float32(2.5)),
        np.array([[1], [2.5]]),
        [[1, 2.5]],
        np.array([1, 2.5], dtype=object),
        np.array([1, 2.5 + 1e-17j]),
        pd.Series([1, 2.5], index=["b", "a"]),
        pd.Series([1, 2.5], dtype="Float64"),
        pd.DataFrame({"x": [1, 2.5]}),
        (1, np.array([2.5])),
        (np.array([[1]]), np.array([[2.5]])),
    ],
)
def test_a_vector_in_any_form(value):
    expect(value).close_to([1, 2.5])
    assert as_array(value, 2).tolist() == as_array(value, (None,)).tolist() == [1, 2.5]


@pytest.mark.parametrize("value", [3, 3.0, np.uint8(3), [3], np.array([[3.0]]), pd.Series([3])])
def test_a_number_in_any_form(value):
    expect(value).close_to(3.0)
    expect(value).equals(3)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2.0, [2, 2]),
        ([2.0], [2, 2]),
        ([[1, 2], [1, 2]], [1, 2]),
        ([1, 2], [[1, 2], [1, 2]]),
        ([1, 2, 3, 4], [[1, 2], [3, 4]]),
        ([[1, 2]], [[1], [2]]),
        ([2, 2], 2),
        ([], [1]),
        ([], 0),
        ([1, [2, 3]], [1, 2, 3]),
        ([1, np.nan], [1, 2]),
        (np.inf, 1e308),
        (1 + 1j, 1),
        (complex(np.inf, 0), 1),
        (False, 0),
        ("1", 1),
        ({1, 2}, [1, 2]),
        (Opaque("Model"), 1),
        (0, 1e-10),
        pytest.param(10**5000, 1, id="huge"),
    ],
)
def test_near_forms_are_refused(value, expected):
    assert failure(expect(value).close_to, expected).message


def test_tolerances():
    expect([1000.001, 1e-7]).close_to([1000, 0])
    expect(1.05).close_to(1, rtol=0.1)
    expect(1e-9).close_to(0, atol=1e-8)
    failure(expect(1e-9).close_to, 0)
    failure(expect(1.0001).close_to, 1)


@pytest.mark.parametrize(
    ("value", "expected", "slip"),
    [
        (MATRIX.T, MATRIX, "transposed"),
        (np.outer(VECTOR, [1, 2]).T, np.outer(VECTOR, [1, 2]), "transposed"),
        (np.ones((2, 3)), np.outer(VECTOR, [1, 2]), ""),
        (MATRIX.T.ravel(), MATRIX, "flattened"),
        ((VECTOR, 3, None), VECTOR, "extra_results"),
        (VECTOR, 5, "not_reduced"),
        (VECTOR[-1], VECTOR, "only_one"),
        (MATRIX, [1, 2], "outer_shape"),
        (-VECTOR, VECTOR, "sign"),
        (VECTOR[::-1], VECTOR, "reversed"),
        (VECTOR[[1, 2, 0]], VECTOR, "reordered"),
        (VECTOR**2, VECTOR, "squared"),
        (3, 9, "square_root"),
        (45, 0.45, "percentage"),
        (VECTOR * 3.7, VECTOR, "constant_factor"),
        (2.5, 5, "constant_factor"),
        (3.7, 5, ""),
        (VECTOR.round(2), VECTOR, "rounded"),
        (0.408 * 3, 6**-0.5 * 3, "rounded"),
        (VECTOR.astype(int), VECTOR, "truncated"),
        (0, 0.3, ""),
        ([4, 1, 9], VECTOR, ""),
        (..., 1, "placeholder"),
        ((..., ...), [1, 2], "placeholder"),
        (None, 1, "none"),
        ("0.5", 0.5, "text"),
        (Opaque("function"), 1, "not_called"),
        (np.nan, 1, "not_finite"),
    ],
)
def test_general_slips_are_named(value, expected, slip):
    found = failure(expect(value).close_to, expected)
    assert (found.mistake, found.hint) == (slip, HINTS.get(slip, ""))


@pytest.mark.parametrize(("printed", "slip"), [("3.0\n", "prints"), ("", "no_return")])
def test_a_function_that_returns_nothing(seen, printed, slip):
    seen.append(Observation("area", None, args=(), printed=printed))
    found = failure(expect(None).close_to, 3)
    assert found.mistake == slip
    assert "`area`" in found.message


@pytest.mark.parametrize("value", [[1, 1], [0, 0], [8642.0, 1], 1, None, [np.nan, 1]])
def test_feedback_on_a_fixed_value_does_not_depend_on_its_numbers(seen, value):
    seen += [Observation("x", value), Observation("f", 5.0, args=())]
    one, other = (vars(failure(expect(value).close_to, [n, n])) for n in (4321.5, 987.25))
    assert one == other
    assert not one["expected"]


def test_only_a_call_shows_what_was_expected(seen):
    result = np.array([1.0, 5.0])
    seen.append(Observation("f", result, args=(1,)))
    assert failure(expect(result).close_to, [2, 3]).expected == "[2, 3]"
    derived = failure(expect(result * 2, "Twice `f`").close_to, [2, 3])
    assert derived.message.startswith("Twice `f` is")
    assert not derived.expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.True_, True),
        (np.array([[False]]), np.False_),
        (1, True),
        (np.str_("none"), "none"),
        (np.array([1, 2]), [1, 2]),
        (("a", np.True_), ["a", True]),
        ({"b": 2.0, "a": 1}, {"a": 1, "b": 2}),
        ({1, 2}, {2, 1}),
        (None, None),
        (2**70 + 1, 2**70 + 1),
    ],
)
def test_equal_values(value, expected):
    expect(value).equals(expected)


@pytest.mark.parametrize(
    ("value", "expected", "slip"),
    [
        (None, False, "none"),
        ("False", False, "text"),
        (0.5, True, ""),
        ([], False, ""),
        ([True, True], True, "many_truths"),
        (True, 1, ""),
        (2.5, 2, ""),
        (2**70, 2**70 + 1, ""),
        ("Unique ", "unique", "spelling"),
        ("none", "unique", ""),
        ([1], [1, 2], ""),
        ({"a": 1}, {"b": 1}, ""),
        (np.zeros(2), None, ""),
    ],
)
def test_unequal_values(value, expected, slip):
    assert failure(expect(value).equals, expected).mistake == slip


def test_comparing_floats_exactly_is_the_authors_mistake():
    with pytest.raises(TypeError, match="close_to"):
        expect(0.5).equals(0.5)


def test_a_tuple_of_unlike_arrays():
    expect([MATRIX.tolist(), VECTOR[:, None]]).close_to((MATRIX, VECTOR))
    found = failure(expect((MATRIX, -VECTOR)).close_to, (MATRIX, VECTOR))
    assert found.mistake == "sign"
    assert "item 1" in found.message


def test_a_defining_property():
    def solves(x):
        return np.isclose(MATRIX @ x, [3.5, 10])

    expect([[1], [1]]).satisfies(solves, "is no solution", shape=2)
    found = failure(expect([1, 2], "`x`").satisfies, solves, "is no solution", shape=2)
    assert found.message == "`x` is no solution."


def test_every_case_runs_and_the_wrong_one_runs_last():
    calls = []

    def is_even(n):
        calls.append(n)
        return n > 1

    expect(is_even).answers([((1,), False), ((2,), True)])
    failure(expect(is_even).answers, [((3,), False), ((4,), True)])
    assert calls == [1, 2, 3, 4, 3]


def test_a_check_can_name_what_no_slip_explains():
    def judge(value):
        return failure(expect(value).otherwise("slope", "Mind the slope.").close_to, VECTOR)

    assert (judge([4, 1, 9]).mistake, judge([4, 1, 9]).hint) == ("slope", "Mind the slope.")
    assert judge(-VECTOR).mistake == "sign"
    assert judge([1, 2]).mistake == ""
    known = failure(expect(1).otherwise("sign").satisfies, np.signbit, "is positive", ())
    assert (known.mistake, known.hint) == ("sign", "")


def test_a_case_can_name_its_mistake():
    cases = [((1,), "odd"), ((0,), "even", "zero", "Zero is even.")]
    assert failure(expect(lambda n: "odd").answers, cases).hint == "Zero is even."
    assert failure(expect(lambda n: "uneven").answers, cases).mistake == "other_word"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (lambda: MATRIX @ VECTOR, "matrix product"),
        (lambda: MATRIX.dot(VECTOR), "matrix product"),
        (lambda: MATRIX * VECTOR, "entry by entry"),
        (lambda: np.linalg.inv(np.ones((2, 3))), "square"),
        (lambda: np.linalg.solve(VECTOR, MATRIX), "square"),
        (lambda: np.linalg.inv(np.ones((2, 2))), "no inverse"),
        (lambda: bool(VECTOR > 2), "truth value"),
        (lambda: np.hstack([MATRIX, VECTOR]), "join"),
    ],
)
def test_numpys_errors_are_explained(code, words):
    with pytest.raises(ValueError) as caught:
        code()
    assert words in explain_error(str(caught.value))
    assert not explain_error("division by zero")


def test_a_coin_gets_no_second_toss():
    tosses = iter([False, True])
    assert "different" in failure(expect(lambda: next(tosses)).answers, [((), True)]).message


def test_tables_match_by_label():
    expect(TABLE.loc[["y", "x"], ["kind", "mass"]]).close_to(TABLE)
    expect(TABLE.convert_dtypes()).close_to(TABLE)
    expect(TABLE[["mass"]]).close_to(TABLE["mass"])


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (TABLE.to_numpy(), "DataFrame"),
        (TABLE[["mass"]], "lacks the column `'kind'`"),
        (TABLE.reset_index(drop=True), "row labels"),
        (TABLE.loc[["x", "y", "y"]], "row labels"),
        (TABLE.set_axis(["y", "x"]), "column `'mass'`"),
        (TABLE.fillna(0), "column `'mass'`"),
        (TABLE.assign(kind=["a", "c"]), "column `'kind'`"),
    ],
)
def test_wrong_tables(value, words):
    assert words in failure(expect(value).close_to, TABLE).message


def test_values_are_shown_briefly():
    assert show((np.float64(0.1) + 0.2, np.True_, "a", ...)) == "(0.3, True, 'a', ...)"
    assert show(MATRIX) == "[[1.5, 2],\n [3, 7]]"
    assert show(np.arange(1000)) == "[0, 1, 2, ..., 997, 998, 999] (shape (1000,))"
    assert quote("`<b>\n") == "`''<b>\\n'`"


arrays = hnp.arrays(
    hnp.scalar_dtypes() | hnp.unicode_string_dtypes() | hnp.array_dtypes(),
    hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=2),
)
hashable = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
oddities = st.sampled_from([..., Opaque("Model"), 10**400, pd.NA, TABLE, TABLE.T, pd.DataFrame()])
anything = st.recursive(
    hashable | st.complex_numbers() | arrays | oddities | st.sets(hashable, max_size=2),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(hashable, inner, max_size=2)
        | st.tuples(inner, inner).map(
            lambda pair: pd.Series(dict(zip("xy", map(list, zip(pair)), strict=True)))
        )
    ),
    max_leaves=5,
)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(anything)
def test_no_value_raises_anything_but_mismatch(value):
    assert len(show(value)) <= LONGEST
    judged = expect(value)
    trials = [(judged.has_shape, shape) for shape in [(), (None,), (None, 2), (1, 1)]]
    trials += [(judged.equals, wanted) for wanted in [True, 2, "a", ["a", 1], {"x": 1}, {1}, None]]
    trials += [(judged.answers, [((), True)])]
    wanted = [0, [1, 2], MATRIX, (MATRIX, 1), TABLE, TABLE["mass"], TABLE["kind"]]
    for judge, argument in trials + [(judged.close_to, each) for each in wanted]:
        try:
            judge(argument)
        except Mismatch as mismatch:
            assert len(mismatch.message) < 2 * LONGEST


def test_a_list_that_holds_itself():
    loop = []
    loop += [loop] * 1000
    assert len(failure(expect(loop).close_to, [1, 2]).message) < 2 * LONGEST


@pytest.mark.parametrize(
    ("value", "expected", "slip"),
    [
        (5, [3, 4], "reduced"),
        ([3, 7], [3, 7, 2], "too_few"),
        ([1, 3, 7], [3, 7], "too_many"),
        ([3, 7, 0], [3, 7, 2], "unfilled"),
        ([3, 7], [3, -7], "signs_lost"),
        (0.4, 2.5, "reciprocal"),
        (np.log(2.5), 2.5, "logarithm"),
        (np.exp(2.5), 2.5, "exponential"),
        (1, 0, ""),
    ],
)
def test_partial_and_transformed_answers_are_named(value, expected, slip):
    assert failure(expect(value).close_to, expected).mistake == slip


@pytest.mark.parametrize(("text", "mistake"), [("a", ""), ("('a', 2)", "text")])
def test_only_a_quoted_collection_is_told_to_drop_its_quotes(text, mistake):
    with pytest.raises(Mismatch) as failed:
        expect([text]).equals([("a", 2)])
    assert failed.value.mistake == mistake


@pytest.mark.parametrize(
    ("value", "expected", "slip"),
    [
        ([5, 1, 2, 3], [5, 2, 1, 3], "reordered"),
        ([["c", 5], ("b", 9)], [("b", 9), ("c", 5)], "reversed"),
        ([5, 2, 1, 2], [5, 2, 1], "repeated"),
        ([1, 1, 2], [1, 2, 2], ""),
        ([1, 2], [1, 2, 2], ""),
        ({"The": 1, "the": 1}, {"the": 2}, "key_spelling"),
        ({"1": 1}, {1: 1}, ""),
    ],
)
def test_slips_among_exact_items(value, expected, slip):
    assert failure(expect(value).equals, expected).mistake == slip


def test_a_place_within_a_place_is_named_from_the_inside():
    found = failure(expect({"a": [(1, 2)]}, "`x`").equals, {"a": [(1, 3)]})
    assert found.message.startswith("`x`, in item 1 of item 0 of entry `'a'`, is")


def test_a_list_in_place_of_a_number_is_called_a_list():
    assert "a list of length 0" in failure(expect([]).equals, 0).message


def test_a_dict_is_shown_in_its_own_order():
    assert show({"b": 1, "a": {}}) == "{'b': 1, 'a': {}}"
    assert show(dict.fromkeys(range(9, 0, -1), 0)).endswith("3: 0, 2: 0, ...}")


@pytest.mark.parametrize(("code", "words"), [("1 + [2]", "`[x]`"), ("sum('ab')", "is text")])
def test_a_sum_of_unlike_values_is_explained_without_numpy(code, words):
    with pytest.raises(TypeError) as caught:
        eval(code)
    assert words in explain_error(str(caught.value))
    assert "np." not in explain_error(str(caught.value))
