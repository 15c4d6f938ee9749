"""From a file's bytes to the cells that grading needs, however the notebook was saved."""

import json
import re
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import count
from typing import Any, Literal

import msgspec

from autograder.model.errors import Problem
from autograder.model.records import Cell, Notebook

MAX_BYTES = 100 * 2**20
MAX_CELLS = 10_000
MAX_CODE_BYTES = 5_000_000
MAX_TEXT_BYTES = 30_000_000  # Colab pastes photos into Markdown
MAX_ATTACHMENTS = 1_000  # in one cell
MAX_VALUES_TO_TIDY = 4_000_000
MAX_METADATA_BYTES = 2**20

OTHER_FORMATS = {
    rb"\s*\Z": "is empty",
    rb"%PDF": "is a PDF, not a notebook",
    rb"\s*<": "is an HTML page, not a notebook",
    rb"PK\x03\x04": "is a zip archive, not a notebook",
    rb"version https://git-lfs": "is a Git LFS pointer, not a notebook",
}
OTHER_LANGUAGES = re.compile(
    r"i?r|julia|matlab|octave|scala|java|javascript|typescript|x?cpp|c\+\+|c#|c|bash|sql|sas"
    r"|stata|go|rust|ruby|kotlin|haskell|wolfram language",
    re.IGNORECASE,
)
KINDS: dict[str, Literal["code", "markdown", "raw"]] = {
    "code": "code",
    "markdown": "markdown",
    "raw": "raw",
}
NULL = msgspec.Raw(b"null")


class Unreadable(Problem):
    """The file cannot be graded, through no fault of the grader."""

    def __init__(self, file_name: str, cause: str) -> None:
        super().__init__(file_name, cause)
        self.file_name, self.cause = file_name, cause

    def __str__(self) -> str:
        return f"{self.file_name} {self.cause}."


class _TooManyCells(Exception):
    pass


_built: ContextVar[Iterator[int]] = ContextVar("built")


class _Counted(msgspec.Struct):
    """Stops the decoder early, where a file of millions of `{}` would fill the memory."""

    def __post_init__(self) -> None:
        if next(_built.get()) > 2 * MAX_CELLS:
            raise _TooManyCells


# Fields that are not named here, and Raw ones, are passed over without being built.
class _Cell(_Counted):
    cell_type: msgspec.Raw = NULL
    source: msgspec.Raw = NULL
    input: msgspec.Raw = NULL  # nbformat 3's name for the source of a code cell
    outputs: msgspec.Raw = NULL
    attachments: msgspec.Raw = NULL
    metadata: msgspec.Raw = NULL

    @property
    def kind(self) -> Literal["code", "markdown", "raw"]:
        """Where the type is lost or unknown, a list of outputs is the mark of code."""
        written = str(_value(self.cell_type)).strip().lower()
        return KINDS.get(written, "markdown" if self.outputs == NULL else "code")


class _Worksheet(_Counted):
    cells: list[_Cell] = []


class _File(msgspec.Struct):
    cells: list[_Cell] | None = None
    worksheets: list[_Worksheet] | None = None  # nbformat 3
    metadata: msgspec.Raw = NULL


class _Metadata(msgspec.Struct):
    kernelspec: msgspec.Raw = NULL
    language_info: msgspec.Raw = NULL
    otter: msgspec.Raw = NULL
    nbgrader: msgspec.Raw = NULL
    tags: msgspec.Raw = NULL


def read_notebook(content: bytes, file_name: str) -> Notebook:
    """Read a notebook of nbformat 3 or 4, or a `.py` script as one code cell."""
    check_size(len(content), file_name)
    if file_name.lower().endswith(".py"):
        _check_limit(file_name, len(content), MAX_CODE_BYTES, "bytes of code")
        return Notebook((Cell("code", _text(content.decode("utf-8-sig", "replace"))),))
    try:
        if (encoding := json.detect_encoding(content)) != "utf-8":
            content = content.decode(encoding, "surrogatepass").encode("utf-8", "replace")
        try:
            return _read(content, file_name)
        except ValueError:
            if _has_too_many_values(content):
                raise
            return _read(_tidied(content), file_name)
    except _TooManyCells:
        raise Unreadable(file_name, f"has more than {MAX_CELLS:,} cells") from None
    except msgspec.ValidationError as error:
        raise Unreadable(file_name, f"is JSON, but not a notebook ({error})") from error
    except RecursionError as error:
        raise Unreadable(file_name, "is nested too deeply to be a notebook") from error
    except ValueError as error:
        raise Unreadable(file_name, _diagnose(content, error)) from error


def check_size(size: int, file_name: str) -> None:
    if size > MAX_BYTES:
        raise Unreadable(file_name, f"is over the limit of {MAX_BYTES >> 20} MB")


def _check_limit(file_name: str, amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise Unreadable(file_name, f"has more than {limit:,} {what}")


def _read(content: bytes, file_name: str) -> Notebook:
    _built.set(count())
    file = msgspec.json.decode(content, type=_File)
    if file.cells is None and file.worksheets is None:
        raise Unreadable(file_name, "is JSON, but not a notebook (it has no cells)")
    cells = file.cells or [cell for sheet in file.worksheets or () for cell in sheet.cells]
    _check_limit(file_name, len(cells), MAX_CELLS, "cells")
    sizes = [(cell.kind, len(cell.source) + len(cell.input)) for cell in cells]
    code_size = sum(size for kind, size in sizes if kind == "code")
    _check_limit(file_name, code_size, MAX_CODE_BYTES, "bytes of code")
    _check_limit(file_name, sum(size for _, size in sizes), MAX_TEXT_BYTES, "bytes of text")
    metadata = _metadata(file.metadata)
    language = _field(metadata.language_info, "name") or _field(metadata.kernelspec, "language")
    language = language or _field(metadata.kernelspec, "name")
    notebook = Notebook(
        tuple(map(_cell, cells)), _text(_field(metadata.otter, "assignment_name") or "")
    )
    if OTHER_LANGUAGES.fullmatch(str(language)) and not _is_python(notebook):
        raise Unreadable(file_name, f"is written in {'R' if language == 'ir' else language}")
    return notebook


def _has_too_many_values(content: bytes) -> bool:
    """Counts the signs that stand outside strings, a megabyte at a time."""
    plain = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    values, in_string = 0, 0
    for start in range(0, len(plain), 2**20):
        pieces = plain[start : start + 2**20].split(b'"')
        values += sum(map(b"".join(pieces[in_string::2]).count, (b",", b"[", b"{")))
        if values > MAX_VALUES_TO_TIDY:
            return True
        in_string = (in_string + len(pieces) - 1) % 2
    return False


def _tidied(content: bytes) -> bytes:
    """json also takes NaN and lone surrogates, and it names the line of a fault."""
    loose = json.loads(content, strict=False, parse_constant=str)
    return json.dumps(loose, ensure_ascii=False).encode("utf-8", "replace")


def _diagnose(content: bytes, error: ValueError) -> str:
    for start, cause in OTHER_FORMATS.items():
        if re.match(start, content[:4096].removeprefix(b"\xef\xbb\xbf")):
            return cause
    if isinstance(error, json.JSONDecodeError):
        if error.doc.startswith(("<<<<<<<", "=======", ">>>>>>>"), error.pos):
            return f"holds merge conflict markers at line {error.lineno}"
        if error.pos == 0:
            return "is not a notebook (line 1 is not JSON)"
        unread = error.doc[error.pos :].rstrip()
        if error.msg.startswith("Unterminated") or (len(unread) < 6 and "}" not in unread):
            return f"is cut short at line {error.lineno}"
        return f"is damaged at line {error.lineno} ({error.msg})"
    if isinstance(error, UnicodeDecodeError):
        line = error.object.count(b"\n", 0, error.start) + 1
        return f"holds bytes that are not {error.encoding} text at line {line}"
    return f"is damaged ({error})"


def _cell(cell: _Cell) -> Cell:
    metadata = _metadata(cell.metadata)
    tags, tests = _value(metadata.tags), _field(metadata.otter, "tests")
    source = msgspec.json.decode(cell.source, type=str | list[str] | None)
    source = source or msgspec.json.decode(cell.input, type=str | list[str] | None) or ""
    return Cell(
        cell.kind,
        _text("".join(source)),
        ignored=(isinstance(tags, list) and "otter_ignore" in tags)
        or bool(_field(metadata.otter, "ignore")),
        tests=tuple(map(str, tests)) if isinstance(tests, list) else (),
        attachments=_attachments(cell.attachments),
        grade_id=_text(_field(metadata.nbgrader, "grade_id") or ""),
    )


def _attachments(raw: msgspec.Raw) -> tuple[tuple[str, str], ...]:
    """Damaged attachments cost only their pictures, and the page says that those are missing."""
    if raw == NULL or bytes(raw).count(b":") > 20 * MAX_ATTACHMENTS:
        return ()
    try:
        bundles = msgspec.json.decode(raw, type=dict[str, dict[str, msgspec.Raw]])
        return tuple(
            (name, "".join(msgspec.json.decode(content, type=str | list[str])))
            for name, bundle in bundles.items()
            for media_type, content in bundle.items()
            if media_type.startswith("image/") and bytes(content).count(b",") < MAX_VALUES_TO_TIDY
        )
    except msgspec.ValidationError:
        return ()


def _is_python(notebook: Notebook) -> bool:
    """Editors leave a wrong kernel in the metadata, so the code has the last word."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.kind == "code")
    python = r"^(def \w+\(.*:[ \t]*$|import \w[\w.]* as \w|from [\w.]+ import |import otter\b)"
    return re.search(python, code, re.MULTILINE) is not None


def _metadata(raw: msgspec.Raw) -> _Metadata:
    is_object = bytes(memoryview(raw)[:1]) == b"{"
    return msgspec.json.decode(raw, type=_Metadata) if is_object else _Metadata()


def _value(raw: msgspec.Raw) -> Any:
    return msgspec.json.decode(raw) if len(raw) <= MAX_METADATA_BYTES else None


def _field(raw: msgspec.Raw, key: str) -> Any:
    value = _value(raw)
    return value.get(key) if isinstance(value, dict) else None


def _text(value: object) -> str:
    return str(value).replace("\r\n", "\n")
