"""From a file's bytes to the cells that grading needs, however the notebook was saved."""

import json
import re
from typing import Any

import msgspec

from autograder.errors import Problem
from autograder.records import Cell, Notebook

MAX_BYTES = 100 * 2**20
MAX_CELLS = 10_000
MAX_SOURCE_BYTES = 10 * 2**20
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
NULL = msgspec.Raw(b"null")


class Unreadable(Problem):
    """The file cannot be graded, through no fault of the grader."""

    def __init__(self, file_name: str, cause: str) -> None:
        super().__init__(file_name, cause)
        self.file_name, self.cause = file_name, cause

    def __str__(self) -> str:
        return f"{self.file_name} {self.cause}."


# Fields that are not named here, saved outputs above all, are skipped without being built.
class _Cell(msgspec.Struct):
    cell_type: msgspec.Raw = NULL
    source: msgspec.Raw = NULL
    input: msgspec.Raw = NULL  # nbformat 3's name for the source of a code cell
    metadata: msgspec.Raw = NULL


class _Worksheet(msgspec.Struct):
    cells: list[msgspec.Raw] = []


class _File(msgspec.Struct):
    cells: list[msgspec.Raw] | None = None
    worksheets: list[_Worksheet] | None = None  # nbformat 3
    metadata: msgspec.Raw = NULL


class _Metadata(msgspec.Struct):
    kernelspec: msgspec.Raw = NULL
    language_info: msgspec.Raw = NULL
    otter: msgspec.Raw = NULL
    tags: msgspec.Raw = NULL


def read_notebook(content: bytes, file_name: str) -> Notebook:
    """Read a notebook of nbformat 3 or 4, or a `.py` script as one code cell."""
    check_size(len(content), file_name)
    try:
        if file_name.lower().endswith(".py"):
            source = content.decode("utf-8-sig", "replace")
            _check_amount(1, len(content), file_name)
            return Notebook((Cell("code", _text(source)),))
        return _read(content, file_name)
    except msgspec.ValidationError as error:
        raise Unreadable(file_name, f"is JSON, but not a notebook ({error})") from error
    except RecursionError as error:
        raise Unreadable(file_name, "is nested too deeply to be a notebook") from error
    except ValueError as error:
        raise Unreadable(file_name, _diagnose(content, error)) from error


def check_size(size: int, file_name: str) -> None:
    if size > MAX_BYTES:
        raise Unreadable(file_name, f"is over the limit of {MAX_BYTES >> 20} MB")


def _check_amount(cells: int, source_bytes: int, file_name: str) -> None:
    if cells > MAX_CELLS:
        raise Unreadable(file_name, f"has more than {MAX_CELLS:,} cells")
    if source_bytes > MAX_SOURCE_BYTES:
        raise Unreadable(file_name, f"has more than {MAX_SOURCE_BYTES >> 20} MB of code and text")


def _read(content: bytes, file_name: str) -> Notebook:
    file = _decode(content)
    if file.cells is None and file.worksheets is None:
        raise Unreadable(file_name, "is JSON, but not a notebook (it has no cells)")
    raw = file.cells or [cell for sheet in file.worksheets or () for cell in sheet.cells]
    _check_amount(len(raw), 0, file_name)
    cells = [msgspec.json.decode(cell, type=_Cell) for cell in raw]
    _check_amount(len(cells), sum(len(c.source) + len(c.input) for c in cells), file_name)
    metadata = _metadata(file.metadata)
    language = _field(metadata.language_info, "name") or _field(metadata.kernelspec, "language")
    language = language or _field(metadata.kernelspec, "name")
    notebook = Notebook(
        tuple(map(_cell, cells)), _text(_field(metadata.otter, "assignment_name") or "")
    )
    if OTHER_LANGUAGES.fullmatch(str(language)) and not _is_python(notebook):
        raise Unreadable(file_name, f"is written in {'R' if language == 'ir' else language}")
    return notebook


def _decode(content: bytes) -> _File:
    try:
        return msgspec.json.decode(content, type=_File)
    except msgspec.ValidationError:
        raise
    except ValueError:
        # json also takes a BOM, UTF-16, NaN and lone surrogates, and it names the line of a fault.
        loose = json.loads(content, strict=False, parse_constant=str)
        plain = json.dumps(loose, ensure_ascii=False).encode("utf-8", "replace")
        return msgspec.json.decode(plain, type=_File)


def _diagnose(content: bytes, error: ValueError) -> str:
    for start, cause in OTHER_FORMATS.items():
        if re.match(start, content[:4096].removeprefix(b"\xef\xbb\xbf")):
            return cause
    if isinstance(error, json.JSONDecodeError):
        if error.doc.startswith(("<<<<<<<", "=======", ">>>>>>>"), error.pos):
            return f"holds merge conflict markers at line {error.lineno}"
        if error.pos == 0:
            return "is not a notebook (line 1 is not JSON)"
        if error.msg.startswith("Unterminated") or len(error.doc.rstrip()) - error.pos < 6:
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
    kind = _value(cell.cell_type)
    return Cell(
        "code" if kind == "code" else "markdown" if kind in ("markdown", "heading") else "raw",
        _text("".join(source)),
        ignored=(isinstance(tags, list) and "otter_ignore" in tags)
        or bool(_field(metadata.otter, "ignore")),
        tests=tuple(map(str, tests)) if isinstance(tests, list) else (),
    )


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
