"""Values as plain data: a tagged MessagePack tree, with arrays as raw bytes beside it.

Unpacking builds only the types named here, so a notebook cannot make the grader run anything.
"""

import builtins
import io
import math
import numbers
import re
import sys
from collections.abc import Callable, KeysView, ValuesView
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePath
from types import GeneratorType
from typing import Any, NamedTuple, Protocol

from msgspec import Struct, msgpack
from numpy import array, asarray, dtype, empty, frombuffer, generic, ma, ndarray
from numpy.random import Generator, default_rng

from autograder.probe import wire_pandas
from autograder.probe.files import Folder, file_state, inside, opened

MAX_TREE_BYTES = 8 * 1024 * 1024
MAX_ARRAY_BYTES = 64 * 1024 * 1024
MAX_ITEMS = 1_000_000
MAX_DEPTH = 32

RAW_DTYPE = re.compile(r"[<>|]([biufcSU]\d{1,5}|[mM]8(\[\d{0,3}[a-zA-Z]{1,2}\])?)")
CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
TAGS = {kind: tag for tag, kind in CONTAINERS.items()}
FLOAT = {float}
LEAVES = {type(None), bool, int, float, bytes}  # as is text, but for the folder's name in it
MOMENTS: dict[str, Any] = {"datetime": datetime, "date": date, "time": time}
SPARSE_FORMATS = ("csr", "csc", "coo")
MAX_SPARSE_SIDES = MAX_ARRAY_BYTES // 8  # an empty row or column takes memory too
FOLDER = "<tmp_path>"  # stands for each side's own

Keep = Callable[[object], int]  # stores an object that cannot cross, and gives its handle
Restore = Callable[[int, str, bool], object]  # from handle, type name, and whether it is callable


class Packed(Struct, array_like=True):
    tree: bytes
    arrays: bytes


class Handle:
    """It stands for an object of the other side, whatever else it inherits from."""

    __slots__ = ()


class Contents(NamedTuple):
    """What a shared object holds, without its number."""

    of: Any
    copies: bool = False  # nor are the objects inside it shared


class Sharing(Protocol):
    folder: Folder | None
    is_notebook: bool
    adopt: Callable[[int, Any], object]  # from the handle of a container's subclass, and its items

    def number(self, value: object) -> int: ...

    def arrive(self, number: int, value: object) -> Any: ...


class TooLarge(Exception):
    """The value is past the size that may cross."""


class Malformed(Exception):
    """The bytes are nothing that `pack` writes."""


def pack(
    value: object, keep: Keep, *, use_up: bool = True, shared: Sharing | None = None
) -> Packed:
    """Without `use_up`, a generator is left as it is, and so cannot cross."""
    packer = _Packer(keep, use_up, shared)
    tree = msgpack.encode(packer.node(value, MAX_DEPTH))
    if len(tree) > MAX_TREE_BYTES:
        raise TooLarge
    return Packed(tree, b"".join(packer.arrays))


def unpack(packed: Packed, restore: Restore, shared: Sharing | None = None) -> Any:
    if len(packed.tree) > MAX_TREE_BYTES:
        raise Malformed("too large")
    try:
        return _Unpacker(packed.arrays, restore, shared).value(
            msgpack.decode(packed.tree), 4 * MAX_DEPTH
        )
    except (MemoryError, ImportError):
        raise  # the grader's own fault
    except Exception as error:  # libraries refuse bad parts with errors of every kind
        raise Malformed(str(error)) from error


def is_array_or_table(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return issubclass(
        type(value), (ndarray, pandas.DataFrame, pandas.Series) if pandas else ndarray
    )


class _Packer:
    def __init__(self, keep: Keep, use_up: bool, shared: Sharing | None) -> None:
        self.shared = shared
        self.numbering = True  # not inside an array or a table, which is compared whole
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
        if issubclass(type(value), Handle):
            return self.handle(value)
        if type(value) is Contents:
            return self.plain(value.of, depth, copies=value.copies)
        if not self.shared or type(value) in (int, str, tuple):
            return self.plain(value, depth)
        return self.live(value, self.shared, depth)

    def nodes(self, items: Any, depth: int) -> Any:
        if type(items) is list and depth >= 0 and FLOAT.issuperset(map(type, items)):
            self.items_left -= len(items)
            if self.items_left < 0:
                raise TooLarge
            return items
        return [self.node(item, depth) for item in items]

    def live(self, value: Any, shared: Sharing, depth: int) -> Any:
        """The value with what ties it to the original: a number, or the handle of a subclass."""
        is_file = isinstance(value, (io.StringIO, io.BytesIO) if shared.is_notebook else io.IOBase)
        is_mutable = is_file or isinstance(value, list | dict | set) or is_array_or_table(value)
        number = shared.number(value) if is_mutable and self.numbering else None
        is_container = isinstance(value, list | tuple | dict | set | frozenset)
        if is_container and shared.is_notebook and type(value).__module__ != "builtins":
            # A handle lasts, and would keep the arrays of every named tuple in the table.
            node = ["own", self.keep(value), self.plain(value, depth, copies=not is_mutable)]
        elif isinstance(value, PurePath):
            path = self.text(str(value))
            crosses = path.startswith(FOLDER) or not shared.is_notebook
            node = ["path", path] if crosses else self.handle(value)
        elif isinstance(value, BaseException) and not shared.is_notebook:
            kind = next(k for k in type(value).__mro__ if k.__module__ == "builtins")
            node = ["error", kind.__name__, self.text(str(value))]
        else:
            node = self.plain(value, depth)
        return node if number is None else ["shared", number, node]

    def handle(self, value: Any) -> Any:
        return ["handle", self.keep(value), type(value).__name__[:80], callable(value)]

    def text(self, text: str) -> str:
        text = str.encode(text, errors="replace").decode()
        folder = self.shared and self.shared.folder
        return text.replace(str(folder.path), FOLDER) if folder else text

    def plain(self, value: Any, depth: int, *, copies: bool = False) -> Any:
        if self.shared and self.numbering and (copies or is_array_or_table(value)):
            self.numbering = False
            node = self.plain(value, depth)
            self.numbering = True
            return node
        if tag := TAGS.get(type(value)):
            return [tag, *self.nodes(value, depth)]
        match value:
            case str():
                return self.text(value)
            case ndarray():
                return self.array(value, depth)
            case slice():
                return ["slice", self.node((value.start, value.stop, value.step), depth)]
            case io.IOBase() if self.shared and (
                not self.shared.is_notebook or isinstance(value, io.StringIO | io.BytesIO)
            ):
                return ["file", *file_state(value)]
            case generic() if RAW_DTYPE.fullmatch(value.dtype.str):
                return ["scalar", self.array(asarray(value), depth)]
            case int():
                return int(value) if int.bit_length(value) < 63 else ["int", hex(value)]
            case complex():
                return ["complex", value.real, value.imag]
            case dict():
                return ["dict", *(self.node(pair, depth) for pair in value.items())]
            case list() | tuple() | set() | frozenset():
                tag = next(tag for tag, kind in CONTAINERS.items() if isinstance(value, kind))
                return [tag, *self.nodes(value, depth)]
            case map() | GeneratorType() | Generator() if not self.use_up:
                pass
            case range() | map() | GeneratorType() | KeysView() | ValuesView():
                return self.plain(list(islice(value, MAX_ITEMS)), depth)
            case Generator():
                return ["generator", int(value.integers(2**62))]
            case _ if value is ...:
                return ["..."]
        return self.from_library(value, depth)

    def array(self, value: Any, depth: int) -> Any:
        if type(value) is not ndarray and ma.is_masked(value):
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
            if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
                return self.array(value.to_numpy(), depth)
            with suppress(wire_pandas.NotPandas):
                return wire_pandas.written(value, lambda part: self.node(part, depth))
        for tag, kind in MOMENTS.items():
            if isinstance(value, kind):
                return [tag, kind.isoformat(value)]
        if isinstance(value, timedelta):
            return ["timedelta", value.days, value.seconds, value.microseconds]
        if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(value):
            return self.sparse(value, isinstance(value, sparse.spmatrix), depth)
        if sympy := sys.modules.get("sympy"):
            if isinstance(value, sympy.MatrixBase) and not value.free_symbols:
                return self.array(array(value.tolist(), dtype=float), depth)
            if isinstance(value, sympy.Expr) and value.is_number and value.is_real:
                return float(value)
        if isinstance(value, numbers.Real | Decimal):
            return float(value)
        return self.handle(value)

    def sparse(self, value: Any, is_matrix: bool, depth: int) -> Any:
        if sum(value.shape) > MAX_SPARSE_SIDES:
            raise TooLarge
        entries = value.tocoo()
        layout = value.format if value.format in SPARSE_FORMATS else "csr"
        parts = self.plain((entries.data, *entries.coords), depth, copies=True)
        return ["sparse", layout, is_matrix, [int(side) for side in value.shape], parts]


class _Unpacker:
    def __init__(self, arrays: bytes, restore: Restore, shared: Sharing | None) -> None:
        self.shared = shared
        self.folder = shared.folder if shared else None
        self.unread = memoryview(arrays)
        self.restore = restore
        self.sides_left = MAX_SPARSE_SIDES

    def value(self, node: Any, depth: int) -> Any:
        if type(node) is str:
            return node.replace(FOLDER, str(self.folder.path)) if self.folder else node
        if type(node) in LEAVES:
            return node
        if depth < 0:
            raise ValueError("nested too deep")
        match node:
            case ["array", str(kind), list(shape)]:
                return self.array(_raw_dtype(kind), shape)
            case [str(tag), *items] if tag in CONTAINERS:
                return CONTAINERS[tag](self.each(items, depth))
            case ["scalar", ["array", _, []] as inner]:
                return self.value(inner, depth - 1)[()]
            case ["objects", list(shape), *items] if _size(shape) == len(items):
                objects = empty(len(items), dtype=object)
                for position, item in enumerate(self.each(items, depth)):
                    objects[position] = item
                return objects.reshape(shape)
            case ["shared", int(number), inner]:
                value = self.value(inner, depth - 1)
                return self.shared.arrive(number, value) if self.shared else value
            case ["own", int(handle), inner]:
                items = self.value(inner, depth - 1)
                return self.shared.adopt(handle, items) if self.shared else items
            case ["file", str() | bytes() as content, int(position), bool(closed)]:
                return opened(content, position, closed)
            case ["path", str(path)]:
                return self.path(path)
            case ["error", str(kind), str(message)] if not self.shared or self.shared.is_notebook:
                if issubclass(error := getattr(builtins, kind), BaseException):
                    return error.__new__(error, message)
            case ["slice", bounds]:
                return slice(*self.value(bounds, depth - 1))
            case ["dict", *pairs]:
                return dict(self.each(pairs, depth))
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
            case [str(tag), str(text)] if tag in MOMENTS:
                return MOMENTS[tag].fromisoformat(text)
            case ["timedelta", int(days), int(seconds), int(microseconds)]:
                return timedelta(days, seconds, microseconds)
            case ["sparse", layout, bool(is_matrix), list(shape), parts]:
                return self.sparse(layout, is_matrix, shape, *self.value(parts, depth - 1))
            case [str(tag), *parts]:
                return wire_pandas.read(tag, self.each(parts, depth))
        raise ValueError("unknown kind of value")

    def each(self, nodes: list[Any], depth: int) -> list[Any]:
        return [node if type(node) in LEAVES else self.value(node, depth - 1) for node in nodes]

    def path(self, path: str) -> PurePath:
        """A check is given no path outside its own folder, as it may go on to open it."""
        if self.folder and path.startswith(FOLDER):
            return inside(self.folder.path, path.removeprefix(FOLDER).lstrip("/\\"))
        if self.shared and not self.shared.is_notebook:
            raise ValueError("outside the folder")
        return Path(path)

    def sparse(self, layout: Any, is_matrix: bool, shape: list[Any], data: Any, *at: Any) -> Any:
        import scipy.sparse

        self.sides_left -= sum(_size([side]) for side in shape)
        if self.sides_left < 0 or layout not in SPARSE_FORMATS:
            raise ValueError("not a sparse matrix")
        # Built from coordinates, each of which scipy checks against the shape.
        entries = (
            wire_pandas.vector(data, "biufc"),
            tuple(wire_pandas.vector(axis, "i") for axis in at),
        )
        build = scipy.sparse.coo_matrix if is_matrix else scipy.sparse.coo_array
        return build(entries, tuple(shape)).asformat(layout)

    def array(self, kind: dtype[Any], shape: list[Any]) -> ndarray:
        length = _size(shape) * kind.itemsize
        raw, self.unread = self.unread[:length], self.unread[length:]
        if kind.kind == "U" and (frombuffer(raw, kind.str[0] + "u4") > sys.maxunicode).any():
            raise ValueError("not text")
        return frombuffer(raw, kind).reshape(shape).copy()


@lru_cache(maxsize=64)
def _raw_dtype(name: str) -> dtype[Any]:
    if not RAW_DTYPE.fullmatch(name):
        raise ValueError("unknown kind of value")
    return dtype(name)


def _size(shape: list[Any]) -> int:
    walked = 1  # an empty array can have sides so long that walking them never ends
    for side in shape:
        if type(side) is not int or side < 0 or len(shape) > MAX_DEPTH:
            raise ValueError("not a shape")
        walked *= side or 1
    if walked > MAX_ARRAY_BYTES:
        raise ValueError("too large")
    return 0 if 0 in shape else walked
