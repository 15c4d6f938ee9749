"""A CSV or xlsx file as rows of text, of which a part can be written again."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from autograder.model.errors import WrongCall

MAX_BYTES = 20 * 2**20
MAX_ROWS = 50_000
MAX_COLUMNS = 2_000
MAX_CELLS = 2_000_000
HEADER_WITHIN = 30
ENCODINGS = ["utf-8", "windows-1252"]  # for a file without a byte order mark
NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[Ee][+-]?[0-9]{1,2})?")

Rows = list[list[str]]
HeaderScore = Callable[[Sequence[str]], int]


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: Rows
    header_at: int
    delimiter: str = ","
    encoding: str = "utf-8"
    written: list[str] = field(default_factory=list)  # each row as the CSV file spells it
    byte_order_mark: bool = False

    @property
    def header(self) -> list[str]:
        return self.rows[self.header_at]

    def cell(self, row: int, column: int) -> str:
        cells = self.rows[row]
        return " ".join(cells[column].split()) if column < len(cells) else ""

    def columns_headed(self, *headings: str) -> list[int]:
        return [c for c, heading in enumerate(self.header) if letters(heading) in headings]

    def fault(self, row: int, cause: str) -> WrongCall:
        return WrongCall(f"{self.path}, row {row + 1}: {cause}")

    def extract(
        self, rows: Sequence[int], columns: Sequence[int], column: int, values: Mapping[int, str]
    ) -> bytes:
        """Only these rows and columns, spelt as in the file, with `values` by row in `column`."""
        written = self.written or [csv_line(row) for row in self.rows]
        lines = ["\ufeff"] * self.byte_order_mark
        for row in rows:
            body = written[row].rstrip("\r\n")
            cells = _spelt_cells(body, self.delimiter) + [""] * len(self.header)
            if row in values:
                quoted = cells[column].startswith('"') or self.delimiter in values[row]
                cells[column] = f'"{values[row]}"' if quoted else values[row]
            lines.append(self.delimiter.join(cells[c] for c in columns) + written[row][len(body) :])
        return "".join(lines).encode(self.encoding)


def letters(text: str) -> str:
    """A heading without what varies from one typist to the next."""
    return re.sub(r"[\W_]", "", text.casefold())


def csv_line(cells: Sequence[str], *, quote_all: bool = False) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL).writerow(cells)
    return line.getvalue()


def read_sheet(path: Path, score: HeaderScore) -> Sheet:
    """The header is the row, and the separator or worksheet the one, that `score` likes best."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise WrongCall(f"{path} is over the limit of {MAX_BYTES >> 20} MB.")
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(path, content, score)
    return _read_csv(path, content, score)


def _header(rows: Rows, score: HeaderScore) -> tuple[int, int]:
    """The best score near the top, and its row."""
    scores = [score(row[:MAX_COLUMNS]) for row in rows[:HEADER_WITHIN]] or [0]
    return max(scores), scores.index(max(scores))


def _read_csv(path: Path, content: bytes, score: HeaderScore) -> Sheet:
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(content or b"\n", user_encodings=ENCODINGS)
    encoding, marked = decoded.original_encoding or "utf-8", decoded.detector.sniffed_encoding
    text = (decoded.unicode_markup or "").lstrip("\ufeff")
    if (
        encoding not in (marked, *ENCODINGS)
        or decoded.contains_replacement_characters
        or "\0" in text
    ):
        raise WrongCall(f"{path} is neither CSV text nor xlsx. Save it as CSV UTF-8.")
    lines = list(islice(io.StringIO(text, newline=""), MAX_ROWS + 1))
    _check_size(path, len(lines), max(map(text.count, ",;\t|")))

    def fit(delimiter: str) -> int:
        top = [line[: csv.field_size_limit() // HEADER_WITHIN] for line in lines[:HEADER_WITHIN]]
        return _header([next(_parse([line], delimiter), []) for line in top], score)[0]

    delimiter = max(",;\t|", key=fit)
    reader = _parse(lines, delimiter)
    rows, written, start = [], [], 0
    try:
        for row in reader:
            rows.append(row)
            written.append("".join(lines[start : reader.line_num]))
            start = reader.line_num
            if written[-1].count('"') % 2 and any("\n" in cell for cell in row):
                raise csv.Error("a quotation mark is never closed")
    except csv.Error as error:
        raise WrongCall(f"{path}, row {len(rows)}: {error}.") from error
    return Sheet(
        path, rows or [[]], _header(rows, score)[1], delimiter, encoding, written, bool(marked)
    )


def _parse(lines: list[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _spelt_cells(line: str, delimiter: str) -> list[str]:
    mark = re.escape(delimiter)
    return re.findall(f'( *(?:"(?:[^"]|"")*")?[^{mark}]*){mark}', line + delimiter)


def _read_workbook(path: Path, content: bytes, score: HeaderScore) -> Sheet:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise WrongCall(f"{path} is over the limit of {MAX_BYTES >> 20} MB unpacked.")
            for xml in map(archive.read, archive.infolist()):  # far quicker than parsing it
                _check_size(path, xml.count(b"<row "), xml.count(b"<c "))
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            shown = [page for page in book.worksheets if page.sheet_state == "visible"]
            tables = [list(_worksheet_rows(path, page)) for page in shown]
        rows = max(tables, key=lambda table: _header(table, score)[0])
    except WrongCall:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise WrongCall(f"{path} is not a readable xlsx file ({error}).") from error
    return Sheet(path, rows or [[]], _header(rows, score)[1])


def _worksheet_rows(path: Path, page: Any) -> Iterator[list[str]]:
    page.reset_dimensions()  # writers often get them wrong
    cells = 0
    for number, row in enumerate(page.iter_rows(), 1):
        cells += len(row)
        _check_size(path, number, cells)
        yield [_shown(cell.value, cell.number_format or "") for cell in row]


def _shown(value: object, number_format: str) -> str:
    if isinstance(value, datetime) and value.time() == time() and "h" not in number_format.lower():
        return value.date().isoformat()
    if isinstance(value, int | float) and value % 1 == 0:
        return f"{int(value):0{len(number_format) if not number_format.strip('0') else 0}d}"
    return "" if value is None else str(value)


def _check_size(path: Path, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise WrongCall(f"{path} is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells.")
