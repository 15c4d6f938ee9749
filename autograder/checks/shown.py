"""Short, readable forms of whatever a student's code produced."""

import io
import math
import reprlib
import sys
from datetime import date, time, timedelta
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np

from autograder.probe.handles import CONTAINERS
from autograder.probe.wire import Handle

LONGEST = 600  # characters
ROWS = 8


def is_pandas(value: object, *kinds: str) -> bool:
    """Whether it is one of these, by default a table. Nobody has one unless pandas is imported."""
    pandas = sys.modules.get("pandas")
    kinds = kinds or ("Series", "DataFrame")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, k) for k in kinds))


def is_sparse(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 3
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = 8
        self.maxstring = self.maxother = 80

    def repr1(self, x: Any, level: int) -> str:
        if isinstance(x, Handle) and (
            base := next((b for b in CONTAINERS if isinstance(x, b)), None)
        ):
            x = dict(dict.items(x)) if base is dict else base(base.__iter__(x))  # type: ignore[arg-type]
        if isinstance(x, Handle):
            return repr(x)
        if isinstance(x, io.IOBase):
            return "<an open file>"
        if isinstance(x, PurePath):
            return f"Path({str(x)!r})"
        if isinstance(x, np.ndarray):
            return self._array(x, level)
        if is_pandas(x):
            text = str(x.iloc[:ROWS].to_string(**({"max_cols": 6} if x.ndim == 2 else {})))
            return text if len(x) <= ROWS else f"(the first {ROWS} of {len(x)} rows)\n{text}"
        if is_sparse(x):
            fits = math.prod(x.shape) <= 10_000
            return self._array(x.toarray(), level) if fits else f"<sparse, of shape {x.shape}>"
        if isinstance(x, date | time | timedelta) or is_pandas(x, "Period", "Interval"):
            return str(x).removesuffix(" 00:00:00")
        if isinstance(x, float | np.floating):
            return f"{x:.7g}"
        if isinstance(x, np.datetime64 | np.timedelta64):
            return str(x)
        if isinstance(x, np.generic):
            x = x.item()
        if isinstance(x, int) and x.bit_length() > 200:  # Python refuses to print the longest
            return "<a huge integer>"
        return "..." if x is ... else super().repr1(x, level)

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        """In its own order, on which a result may depend. reprlib would sort it."""
        if x and level <= 0:
            return "{...}"
        entries = [
            f"{self.repr1(key, level - 1)}: {self.repr1(value, level - 1)}"
            for key, value in islice(x.items(), self.maxdict)
        ]
        return "{" + ", ".join(entries + ["..."] * (len(x) > self.maxdict)) + "}"

    def _array(self, array: np.ndarray, level: int) -> str:
        if array.ndim == 0:
            return self.repr1(array.item(), level - 1) if level > 0 else "..."
        if array.size == 0 or array.ndim > 3 or level <= 0:
            return f"<array of shape {array.shape}>"
        text = np.array2string(
            array,
            separator=", ",
            threshold=40,
            edgeitems=3 if array.ndim < 3 else 1,
            max_line_width=100,
            formatter={"all": lambda entry: self.repr1(entry, level - 1)},
        )
        return text if array.size <= 40 else f"{text} (shape {array.shape})"


def show(value: object) -> str:
    """Any value as plain text of bounded length. A matrix or a table takes several lines."""
    text = _Brief().repr(value)
    return text if len(text) <= LONGEST else text[: LONGEST - 3] + "..."


def quoted(text: str) -> str:
    """Text as a Markdown code span that it cannot break out of."""
    return "`" + " ".join(text[:LONGEST].replace("`", "'").split()) + "`"


def quoted_error(kind: str, message: str) -> str:
    """An exception as a code span to end a sentence with, so without a full stop of its own."""
    text = f"{kind}: {message}".strip().removesuffix(":")
    return quoted(text if text.endswith("..") else text.removesuffix("."))


def quote(value: object) -> str:
    """Any value, shown in a Markdown code span."""
    return quoted(show(value))
