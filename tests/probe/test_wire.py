import math
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec import msgpack
from scipy import sparse

from autograder.probe.wire import Malformed, Packed, TooLarge, pack, unpack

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
    date datetime time timedelta timestamp duration period interval categorical zoned spans
    sparse csr 2020-01-02 M right <f8 <U1 |O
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


SALES = pd.DataFrame(
    {"n": [1.0, 7, None, 3], "t": pd.date_range("2020-02-20", periods=4, freq="20D")}
)
SALES = SALES.assign(
    band=pd.cut(SALES.n, [0, 5, 10]),
    size=pd.cut(SALES.n, [0, 5, 10], labels=["small", "large"]),
    month=SALES.t.dt.to_period("M"),
    week=SALES.t.dt.to_period("W"),
    day=SALES.t.dt.date,
    local=SALES.t.dt.tz_localize("Europe/Paris"),
    span=pd.interval_range(0, 4),
)
SPECIAL = [
    date(2020, 1, 2),
    datetime(2020, 1, 2, 3, tzinfo=UTC),
    time(3, 4),
    timedelta(-1, 2, 3),
    pd.Timestamp("2020-01-02 03:04:05.000000006"),
    pd.Timedelta(5, "ns"),
    pd.Period("2020Q2"),
    pd.Interval(pd.Timestamp("2020"), pd.Timestamp("2021"), "left"),
]


def test_dates_periods_and_bins_arrive_as_themselves():
    assert [(type(each), each) for each in across(SPECIAL)] == [(type(e), e) for e in SPECIAL]
    pd.testing.assert_frame_equal(across(SALES), SALES, check_index_type=False)
    for key in ("band", "month", "day", "local", ["size", "week"]):
        grouped = SALES.groupby(key, observed=True).n.sum()
        pd.testing.assert_series_equal(across(grouped), grouped, check_freq=False)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.lil_array])
def test_a_sparse_matrix_stays_sparse(kind):
    assert across(kind(np.eye(2, 3))).toarray().tolist() == np.eye(2, 3).tolist()
    with pytest.raises(TooLarge):
        across(sparse.coo_array((10**12, 2)))


def mutated(node, data):
    if isinstance(node, list) and node and data.draw(st.integers(0, 5)):
        at = data.draw(st.integers(0, len(node) - 1))
        return [*node[:at], mutated(node[at], data), *node[at + 1 :]]
    return data.draw(trees | st.text(max_size=4))


@settings(quick, max_examples=300)
@given(st.sampled_from([*SPECIAL, SALES, SALES.band, sparse.csr_array(np.eye(2))]), st.data())
def test_a_tampered_value_gives_a_value_or_malformed(value, data):
    packed = pack(value, lambda _: 0)
    tree = msgpack.encode(mutated(msgpack.decode(packed.tree), data))
    with suppress(Malformed):
        assert isinstance(repr(unpack(Packed(tree, packed.arrays), lambda *_: None)), str)


def test_a_sparse_entry_outside_its_shape_is_refused():
    packed = pack(sparse.csr_array(np.eye(3)), lambda _: 0)
    for shape in ([2, 2], [10**7, 3]):
        tree = msgpack.decode(packed.tree)
        tree[3] = shape
        with pytest.raises(Malformed):
            unpack(Packed(msgpack.encode(tree), packed.arrays), print)
