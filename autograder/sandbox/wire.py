"""Values as plain data: a tagged MessagePack tree, with arrays as raw bytes beside it.

Unpacking builds only the types named here, so a notebook cannot make the grader run anything.
"""

import math
import numbers
import re
import sys
from collections.abc import Callable, Iterator, KeysView, ValuesView
from decimal import Decimal
from itertools import islice
from types import GeneratorType
from typing import Any

from msgspec import Struct, msgpack
from numpy import array, asarray, dtype, empty, frombuffer, generic, ma, ndarray
from numpy.random import Generator, default_rng

MAX_TREE_BYTES = 8 * 1024 * 1024
MAX_ARRAY_BYTES = 64 * 1024 * 1024
MAX_ITEMS = 1_000_000
MAX_DEPTH = 32

RAW_DTYPE = re.compile(r"[<>|]([biufcSU]\d{1,5}|[mM]8(\[\d{0,3}[a-zA-Z]{1,2}\])?)")
CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}

Keep = Callable[[object], int]  # stores an object that cannot cross, and gives its handle
Restore = Callable[[int, str, bool], object]  # from handle, type name, and whether it is callable


class Packed(Struct, array_like=True):
    tree: bytes
    arrays: bytes


class TooLarge(Exception):
    """The value is past the size that may cross."""


class Malformed(Exception):
    """The bytes are nothing that `pack` writes."""


def pack(value: object, keep: Keep, *, use_up: bool = True) -> Packed:
    """Without `use_up`, a generator is left as it is, and so cannot cross."""
    packer = _Packer(keep, use_up)
    tree = msgpack.encode(packer.node(value, MAX_DEPTH))
    if len(tree) > MAX_TREE_BYTES:
        raise TooLarge
    return Packed(tree, b"".join(packer.arrays))


def unpack(packed: Packed, restore: Restore) -> Any:
    if len(packed.tree) > MAX_TREE_BYTES:
        raise Malformed("too large")
    try:
        return _Unpacker(packed.arrays, restore).value(msgpack.decode(packed.tree), 2 * MAX_DEPTH)
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise Malformed(str(error)) from error


class _Packer:
    def __init__(self, keep: Keep, use_up: bool) -> None:
        self.keep = keep
        self.use_up = use_up
        self.arrays: list[bytes] = []
        self.bytes_left = MAX_ARRAY_BYTES
        self.items_left = MAX_ITEMS

    def node(self, value: Any, depth: int) -> Any:
        self.items_left -= 1
        if depth < 0 or self.items_left < 0:
            raise TooLarge
        if value is None or type(value) in (bool, float, bytes):
            return value
        depth -= 1
        match value:
            case str():
                return str.encode(value, errors="replace").decode()
            case generic() if RAW_DTYPE.fullmatch(value.dtype.str):
                return ["scalar", self.array(asarray(value), depth)]
            case ndarray():
                return self.array(value, depth)
            case int():
                return int(value) if int.bit_length(value) < 63 else ["int", hex(value)]
            case complex():
                return ["complex", value.real, value.imag]
            case dict():
                return ["dict", *(self.node(pair, depth) for pair in value.items())]
            case list() | tuple() | set() | frozenset():
                tag = next(tag for tag, kind in CONTAINERS.items() if isinstance(value, kind))
                return [tag, *(self.node(item, depth) for item in value)]
            case map() | GeneratorType() | Generator() if not self.use_up:
                pass
            case range() | map() | GeneratorType() | KeysView() | ValuesView():
                return self.node(list(islice(value, MAX_ITEMS)), depth)
            case Generator():
                return ["generator", int(value.integers(2**62))]
            case _ if value is ...:
                return ["..."]
        return self.from_library(value, depth)

    def array(self, value: Any, depth: int) -> Any:
        if ma.is_masked(value):
            value = ma.filled(value.astype(float), math.nan)
        value = asarray(value)
        self.bytes_left -= max(value.nbytes, value.size)
        if self.bytes_left < 0:
            raise TooLarge
        if not RAW_DTYPE.fullmatch(value.dtype.str):
            return ["objects", value.shape, *(self.node(x, depth) for x in value.ravel().tolist())]
        self.arrays.append(value.tobytes())
        return ["array", value.dtype.str, value.shape]

    def from_library(self, value: Any, depth: int) -> Any:
        # A library that was never imported has no objects, so none is imported here.
        if pandas := sys.modules.get("pandas"):
            if isinstance(value, pandas.DataFrame):
                columns = [column.to_numpy() for _, column in value.items()]
                parts = (columns, _labels(value.index), _labels(value.columns))
                return ["table", self.node(parts, depth)]
            if isinstance(value, pandas.Series):
                series = (value.to_numpy(), _labels(value.index), value.name)
                return ["series", self.node(series, depth)]
            if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
                return self.array(value.to_numpy(), depth)
            if isinstance(value, pandas.Timestamp | pandas.Timedelta):
                return self.node(value.to_numpy(), depth)
            if value is pandas.NA or value is pandas.NaT:
                return None
        if sympy := sys.modules.get("sympy"):
            if isinstance(value, sympy.MatrixBase) and not value.free_symbols:
                return self.array(array(value.tolist(), dtype=float), depth)
            if isinstance(value, sympy.Expr) and value.is_number and value.is_real:
                return float(value)
        if isinstance(value, numbers.Real | Decimal):
            return float(value)
        return ["handle", self.keep(value), type(value).__name__[:80], callable(value)]


def _labels(index: Any) -> tuple[list[Any], list[Any]]:
    levels = [index.get_level_values(level).to_numpy() for level in range(index.nlevels)]
    return levels, list(index.names)


def _index(levels: list[Any], names: list[Any]) -> Any:
    import pandas

    if len(levels) == 1:
        return pandas.Index(_column(levels[0]), name=names[0], tupleize_cols=False)
    return pandas.MultiIndex.from_arrays([_column(level) for level in levels], names=names)


def _column(values: object) -> ndarray:
    # pandas would stretch a lone value over a whole index, or probe a handle.
    if not isinstance(values, ndarray) or values.ndim != 1:
        raise TypeError("not a column")
    return values


class _Unpacker:
    def __init__(self, arrays: bytes, restore: Restore) -> None:
        self.unread = memoryview(arrays)
        self.restore = restore

    def value(self, node: Any, depth: int) -> Any:
        if node is None or type(node) in (bool, int, float, str, bytes):
            return node
        if depth < 0:
            raise ValueError("nested too deep")

        def each(nodes: list[Any]) -> Iterator[Any]:
            return (self.value(child, depth - 1) for child in nodes)

        match node:
            case [str(tag), *items] if tag in CONTAINERS:
                return CONTAINERS[tag](each(items))
            case ["array", str(kind), list(shape)] if RAW_DTYPE.fullmatch(kind):
                return self.array(dtype(kind), shape)
            case ["scalar", ["array", _, []] as inner]:
                return self.value(inner, depth - 1)[()]
            case ["objects", list(shape), *items] if _size(shape) == len(items):
                objects = empty(len(items), dtype=object)
                for position, item in enumerate(each(items)):
                    objects[position] = item
                return objects.reshape(shape)
            case ["dict", *pairs]:
                return dict(each(pairs))
            case ["int", str(digits)]:
                return int(digits, 16)
            case ["complex", float(real), float(imaginary)]:
                return complex(real, imaginary)
            case ["..."]:
                return ...
            case ["generator", int(seed)]:
                return default_rng(seed)
            case ["handle", int(handle), str(type_name), bool(is_callable)]:
                return self.restore(handle, type_name[:80], is_callable)
            case ["series", parts]:
                import pandas

                values, labels, name = self.value(parts, depth - 1)
                return pandas.Series(_column(values), index=_index(*labels), name=name)
            case ["table", parts]:
                import pandas

                columns, rows, headers = self.value(parts, depth - 1)
                table = pandas.DataFrame(dict(enumerate(map(_column, columns))), _index(*rows))
                return table.set_axis(_index(*headers), axis="columns")
        raise ValueError("unknown kind of value")

    def array(self, kind: dtype[Any], shape: list[Any]) -> ndarray:
        length = _size(shape) * kind.itemsize
        raw, self.unread = self.unread[:length], self.unread[length:]
        if kind.kind == "U" and (frombuffer(raw, kind.str[0] + "u4") > sys.maxunicode).any():
            raise ValueError("not text")
        return frombuffer(raw, kind).reshape(shape).copy()


def _size(shape: list[Any]) -> int:
    if len(shape) > MAX_DEPTH or not all(type(side) is int and side >= 0 for side in shape):
        raise ValueError("not a shape")
    # An empty array can have sides so long that walking them never ends.
    if math.prod(side or 1 for side in shape) > MAX_ARRAY_BYTES:
        raise ValueError("too large")
    return int(math.prod(shape))
