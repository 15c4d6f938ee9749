import math
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec import msgpack

from autograder.sandbox.wire import Malformed, Packed, TooLarge, pack, unpack

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)

hashable = st.none() | st.booleans() | st.integers() | st.text() | st.binary()
plain = st.recursive(
    hashable | st.floats(allow_nan=False) | st.complex_numbers(allow_nan=False),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(hashable, inner)
        | st.sets(hashable)
    ),
    max_leaves=10,
)
TAGS = """
    list tuple set dict array scalar objects int complex ... generator handle series table
    <f8 <U1 |O
"""
trees = st.recursive(
    st.sampled_from(TAGS.split()) | st.integers(-2, 4) | st.sampled_from([2**62, 1.5, True, None]),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=12,
)


def across(value):
    return unpack(pack(value, lambda _: 0), lambda _, name, __: f"<{name}>")


@quick
@given(plain)
def test_plain_data_arrives_equal(value):
    arrived = across(value)
    assert arrived == value
    assert type(arrived) is type(value)


@quick
@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_arrive_bit_for_bit(array):
    arrived = across(array)
    assert (arrived.dtype, arrived.shape) == (array.dtype, array.shape)
    assert arrived.tobytes() == array.tobytes()


@settings(quick, max_examples=600)
@given(trees.map(msgpack.encode) | st.binary(), st.binary(max_size=40))
def test_any_bytes_give_a_value_or_malformed(tree, raw):
    with suppress(Malformed):
        assert isinstance(repr(unpack(Packed(tree, raw), lambda *_: None)), str)


def test_tables_keep_labels_and_types():
    table = pd.DataFrame(
        {"k": ["a", "b", "a"], "n": [1, 2, 3], "t": pd.date_range("2020", periods=3)}
    )
    pd.testing.assert_frame_equal(across(table), table, check_index_type=False)
    grouped = table.groupby(["k", "t"])["n"].mean()
    pd.testing.assert_series_equal(across(grouped), grouped)


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_other_forms_become_plain():
    assert across([Fraction(1, 2), Decimal("0.25"), range(2), ...]) == [0.5, 0.25, [0, 1], ...]
    assert type(across(np.matrix([[1]]))) is np.ndarray
    assert math.isnan(across(np.ma.masked_equal([1, 2], 2))[1])
    assert across(object()) == "<object>"


def test_sizes_are_capped():
    endless = []
    endless.append(endless)
    for value in (endless, np.broadcast_to(0.0, 10**10), range(10**12), "x" * 10**7):
        with pytest.raises(TooLarge):
            across(value)
    with pytest.raises(Malformed):
        unpack(Packed(msgpack.encode(["array", "<f8", [10**15, 0]]), b""), print)
