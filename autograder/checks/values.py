"""Judges a value from the notebook: presence, then type, then shape, then the numbers."""

from collections.abc import Callable, Iterable
from datetime import time
from typing import Any, NoReturn, Self

import numpy as np

from autograder.checks import tables
from autograder.checks.arrays import Floats, Shape, describe_shape, fit_shape, read_numbers
from autograder.checks.general_hints import (
    HINTS,
    Closeness,
    find_shape_slip,
    find_slip,
    guess_shape_slip,
    holds_answer,
)
from autograder.checks.item_slips import find_item_slip, find_key_slip
from autograder.checks.kinds import as_time, kind_of
from autograder.checks.observed import Mismatch, Opaque, source_of
from autograder.checks.remote import plain
from autograder.checks.shown import is_pandas, is_sparse, quote, show

RTOL = 1e-5


def expect(value: object, label: str | None = None) -> "Expectation":
    """Start judging a value. `label` is Markdown that names it, if it is not straight from `nb`."""
    return Expectation(value, label)


def as_array(value: object, shape: Shape | int, label: str | None = None) -> Floats:
    """The value as finite floats in that shape, or Mismatch. None in a shape is any length."""
    return expect(value, label).has_shape(shape)


class Expectation:
    """Each method returns if the value is right and raises Mismatch if it is not."""

    def __init__(self, value: Any, label: str | None) -> None:
        value = plain(value)
        source = source_of(value)
        self._value, self._source = value, source
        self._call = source if source and source.args is not None else None
        self._expected: tuple[object, ...] = ()
        self._fallback = "", ""
        named = source and (f"The result of `{source.name}`" if self._call else f"`{source.name}`")
        self._label = label or named or "Your answer"
        self._whole, self._place = self._label, ""

    def otherwise(self, mistake: str, hint: str = "") -> Self:
        """Names the mistake if the value has the right form, is wrong, and shows no general slip.

        Without a hint, `mistake` is the id of a known wrong answer.
        """
        self._fallback = mistake, hint
        return self

    def has_shape(self, shape: Shape | int) -> Floats:
        """Finite real numbers in this shape, which are returned. `()` is a single number."""
        wanted = (shape,) if isinstance(shape, int) else shape
        array = self._shaped(wanted, lambda got: guess_shape_slip(got, wanted))
        self._require_finite(array)
        return array

    def satisfies(self, test: Callable[[Floats], Any], complaint: str, shape: Shape | int) -> None:
        """Has the shape and a defining property. `complaint` goes on from the value's name."""
        array = self.has_shape(shape)
        with np.errstate(all="ignore"):
            if not np.all(test(array)):
                self._fail(complaint, *self._fallback)

    def close_to(self, expected: Any, *, rtol: float = RTOL, atol: float | None = None) -> None:
        """Each entry is within `atol + rtol * abs(expected)`.

        By default `atol` is 1e-8 of the largest expected entry, and at least 1e-12.
        """
        self._aim_at(expected)
        wanted = read_numbers(expected)
        if is_pandas(expected):
            self._match_table(expected, rtol, atol)
        elif wanted is not None:
            self._match_numbers(wanted, rtol, atol)
        elif isinstance(expected, dict | list | tuple):
            for part, wanted_part in self._parts(expected):
                part.close_to(wanted_part, rtol=rtol, atol=atol)
        else:
            self.equals(expected)

    def equals(self, expected: Any) -> None:
        """Is this truth value, text, date or whole number, or a list, dict or set of them."""
        self._aim_at(expected)
        if isinstance(expected, np.ndarray | np.generic) or is_pandas(expected, "Index"):
            expected = _items(np.asarray(expected))
        if isinstance(expected, bool):
            self._match_truth(expected)
        elif isinstance(expected, int):
            got = self.has_shape(())
            if (self._value if isinstance(self._value, int) else got.item()) != expected:
                self._wrong()
        elif isinstance(expected, str):
            self._match_text(expected)
        elif isinstance(expected, dict | list | tuple):
            if slip := find_item_slip(self._value, expected):
                self._wrong(slip)
            for part, wanted_part in self._parts(expected):
                part.equals(wanted_part)
        elif expected is None or isinstance(expected, set | frozenset):
            if not isinstance(self._value, set | frozenset | None) or self._value != expected:
                self._wrong()
        elif (moment := as_time(expected)) is not None:
            self._match_time(moment)
        elif isinstance(expected, time) or is_pandas(expected, "Period", "Interval"):
            if not isinstance(self._value, type(expected)):
                self._wrong_type(kind_of(expected))
            if self._value != expected:
                self._wrong()
        elif is_pandas(expected) or read_numbers(expected) is not None:
            raise TypeError(f"equals() cannot compare {kind_of(expected)}: use close_to()")
        else:
            raise TypeError(
                f"expect() cannot compare {kind_of(expected)}: compare its attributes, or what "
                "its methods return"
            )

    def answers(self, cases: Iterable[tuple[Any, ...]]) -> None:
        """The value is a function, and for each `(arguments, answer)` its result equals the answer.

        A case may go on with a mistake and a hint, as for `otherwise`. All cases run before any
        is judged: one yes or no cannot tell two mistakes apart, but the whole pattern can.
        """
        if not callable(self._value):
            self._wrong_type("a function")
        results = [(self._value(*case[0]), *case) for case in cases]
        words = {answer for _, _, answer, *_ in results if isinstance(answer, str)}
        for result, args, answer, *mistake in results:
            try:
                expect(result).equals(answer)
            except Mismatch:
                if len(words) > 1 and isinstance(result, str) and result not in words:
                    mistake = ["other_word", HINTS["other_word"]]
                again = expect(self._value(*args))  # the last call is the one shown
                again.otherwise(*mistake or [""]).equals(answer)
                raise Mismatch("Your function gives different results for one input.") from None

    def _aim_at(self, expected: object) -> None:
        # Beside fresh inputs the right result teaches. A fixed answer would be given away.
        if self._call and not self._expected:
            self._expected = (expected,)

    def _fail(self, complaint: str, mistake: str = "", hint: str | None = None) -> NoReturn:
        message = f"{self._label} {complaint.removesuffix('.')}."
        hint = HINTS.get(mistake, "") if hint is None else hint
        expected = "".join(map(show, self._expected))
        mismatch = Mismatch(message, hint=hint, mistake=mistake, expected=expected)
        mismatch.wanted = self._expected
        raise mismatch.of(self._call or self._source)

    def _wrong(self, slip: str = "") -> NoReturn:
        complaint = "is not right for this input"  # the counterexample shows the value
        if not self._call:
            complaint = f"is {quote(self._value)}, which is not right"
        self._fail(complaint, *((slip, None) if slip else self._fallback))

    def _wrong_type(self, wanted: str, *, collection: bool = False) -> NoReturn:
        value, slip = self._value, ""
        if value is ... or (isinstance(value, list | tuple) and any(v is ... for v in value)):
            self._fail("still holds the placeholder `...`", "placeholder")
        if value is None:
            slip = "none"
            if self._call:
                slip = "prints" if self._call.printed.strip() else "no_return"
        elif isinstance(value, Opaque) and value.type_name.endswith(("function", "method")):
            slip = "not_called"
        elif isinstance(value, str) and (not collection or value.lstrip()[:1] in tuple("([{")):
            slip = "text"
        needs_lines = is_pandas(value) or is_sparse(value) or wanted.startswith("a pandas")
        found = kind_of(value) if needs_lines else quote(value)
        self._fail(f"should be {wanted}, but it is {found}", slip)

    def _shaped(self, shape: Shape, explain: Callable[[Floats], str]) -> Floats:
        array = read_numbers(self._value)
        if array is None or isinstance(self._value, bool | np.bool_):
            self._wrong_type(describe_shape(shape))
        fitted = fit_shape(array, shape)
        if fitted is None:
            found = describe_shape(array.shape)
            if not shape and isinstance(self._value, list | tuple):  # the task may have no vectors
                found = f"{kind_of(self._value)} of length {len(self._value)}"
            self._fail(f"should be {describe_shape(shape)}, but it is {found}", explain(array))
        return fitted

    def _require_finite(self, array: Floats) -> None:
        if not np.isfinite(array).all():
            found = "NaN (not a number)" if np.isnan(array).any() else "infinity"
            self._fail(f"holds {found}", "not_finite")

    def _match_numbers(self, wanted: Floats, rtol: float, atol: float | None) -> None:
        close = _closeness(wanted, rtol, atol)
        if isinstance(self._value, tuple) and holds_answer(self._value, wanted, close):
            self._fail(f"should be only {describe_shape(wanted.shape)}", "extra_results")
        got = self._shaped(wanted.shape, lambda got: find_shape_slip(got, wanted, close))
        if not close(got, wanted):
            self._require_finite(got[np.isfinite(wanted)])
            self._wrong(find_slip(got, wanted, close))

    def _match_truth(self, expected: bool) -> None:
        got = read_numbers(self._value)
        if got is None or got.size == 0 or not np.isin(got, (0, 1)).all():
            self._wrong_type("`True` or `False`")
        if got.size > 1:
            self._fail("should be one `True` or `False`, but it holds several", "many_truths")
        if bool(got.item()) != expected:
            self._wrong()

    def _match_text(self, expected: str) -> None:
        got = self._value
        if isinstance(got, np.ndarray) and got.size == 1:
            got = got.item()
        if not isinstance(got, str):
            self._wrong_type("a string")
        if got != expected:
            self._wrong("spelling" if got.lower().split() == expected.lower().split() else "")

    def _match_time(self, expected: Any) -> None:
        got = as_time(self._value)
        if type(got) is not type(expected):
            self._wrong_type("a duration" if is_pandas(expected, "Timedelta") else "a date")
        if got != expected:
            self._wrong()

    def _part(self, value: object, name: str) -> "Expectation":
        place = f"{name} of {self._place}" if self._place else name
        part = Expectation(value, f"{self._whole.removesuffix(',')}, in {place},")
        part._whole, part._place = self._whole, place
        part._call, part._expected, part._fallback = self._call, self._expected, self._fallback
        return part

    def _parts(self, expected: Any) -> list[tuple["Expectation", Any]]:
        """Pairs each item of a dict or a sequence with what it should be."""
        got = self._value
        if isinstance(expected, dict):
            if is_pandas(got) and got.index.is_unique:
                got = dict(got.items())
            if not isinstance(got, dict):
                self._wrong_type("a dict", collection=True)
            self._match_labels(list(got), list(expected), "keys")
            return [(self._part(got[key], f"entry {quote(key)}"), expected[key]) for key in got]
        if is_pandas(got) or isinstance(got, np.ndarray):
            got = _items(np.asarray(got))
        if not isinstance(got, list | tuple):
            self._wrong_type("a list or a tuple", collection=True)
        if len(got) != len(expected):
            items = "1 item" if len(expected) == 1 else f"{len(expected)} items"
            self._fail(f"should have {items}, but it has {len(got)}")
        return [(self._part(item, f"item {i}"), expected[i]) for i, item in enumerate(got)]

    def _match_labels(self, got: list[Any], wanted: list[Any], kind: str) -> None:
        # Which labels belong may be the answer, so only the student's own are quoted.
        try:
            same = len(got) == len(wanted) and set(got) == set(wanted)
        except TypeError:  # pandas allows labels that cannot be hashed
            same = False
        if not same:
            slip = find_key_slip(got, wanted) if kind == "keys" else ""
            self._fail(f"does not have the right {kind}: it has {quote(got)}", slip)

    def _match_table(self, expected: Any, rtol: float, atol: float | None) -> None:
        """Rows and columns are paired by label, or rows by content, so their order is free."""
        got = self._value
        if is_pandas(got) and got.ndim == 2 and expected.ndim == 1 and got.shape[1] == 1:
            got = got.iloc[:, 0]
        if not is_pandas(got) or got.ndim != expected.ndim:
            self._wrong_type(f"a pandas {type(expected).__name__}")
        if got.ndim == 2:
            if not expected.columns.is_unique:
                raise ValueError("The expected table has two columns of one name")
            if fault := tables.column_fault(got, expected):
                self._fail(*fault)
            expected = expected.iloc[:, tables.by_label(got.columns, expected.columns)]
        expected = expected.iloc[self._paired_rows(got, expected, rtol, atol)]
        if got.ndim == 1:
            part = self._part(tables.cells(got), "its values")
            part.close_to(tables.cells(expected), rtol=rtol, atol=atol)
            return
        for (name, column), (_, wanted) in zip(got.items(), expected.items(), strict=True):
            part = self._part(tables.cells(column), f"column {quote(name)}")
            part.close_to(tables.cells(wanted), rtol=rtol, atol=atol)

    def _paired_rows(self, got: Any, expected: Any, rtol: float, atol: float | None) -> Any:
        """For each of the student's rows, the position of the expected one."""

        def tolerance(wanted: Floats) -> Floats:
            return _atol(wanted, atol) + rtol * abs(wanted)

        if tables.is_numbering(expected.index):
            if (count := len(got)) != len(expected):
                self._fail(f"has {count} row{'s' * (count != 1)}, which is not the right number")
            if got.ndim == 2:
                return tables.rows_by_content(got, expected, tolerance)
            # A lone value has nothing but its label or its place to tell which row it is.
            if tables.was_renumbered(got, expected, tolerance):
                return list(range(count))
        if not expected.index.is_unique:
            raise ValueError("The expected table repeats a label: use reset_index() on both")
        self._match_labels(tables.labels(got.index), tables.labels(expected.index), "row labels")
        return tables.by_label(got.index, expected.index)


def _atol(wanted: Floats, atol: float | None) -> float:
    if atol is None:
        return float(max(1e-8 * abs(wanted[np.isfinite(wanted)]).max(initial=0), 1e-12))
    return atol


def _items(array: Any) -> Any:
    """As `tolist`, which would turn numpy's finest dates into integers."""
    if array.dtype.kind not in "mM":
        return array.tolist()
    return [_items(item) for item in array] if array.ndim else array[()]


def _closeness(wanted: Floats, rtol: float, atol: float | None) -> Closeness:
    atol = _atol(wanted, atol)

    def close(got: Floats, target: Floats) -> bool:
        with np.errstate(all="ignore"):
            return np.allclose(got, target, rtol=rtol, atol=atol, equal_nan=True)

    return close
