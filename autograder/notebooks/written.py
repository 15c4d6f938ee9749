"""A written answer as a run of cells, with its pictures, code and outputs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from msgspec import msgpack
from msgspec.structs import replace

from autograder.model.names import without_addresses
from autograder.model.records import Cell, CellResult, Notebook, Output, Question, QuestionResult
from autograder.notebooks.blocks import blocks
from autograder.notebooks.code import equivalence_key, imports, needed_for, statements
from autograder.notebooks.passages import (
    MARKER,
    Given,
    Passage,
    is_comments,
    is_untouched,
    passages,
    passages_or_strays,
    squeezed,
    stray_code,
)
from autograder.notebooks.pictures import Pictures

Files = Mapping[str, bytes]


def written_answer(
    notebook: Notebook, question: Question, given_text: Iterable[str]
) -> tuple[str, tuple[int, ...]]:
    """The text that the student wrote under the heading, and in which cells. Nothing is run."""
    given = Given(tuple(given_text))
    found = _with_code(passages(notebook, question, given), notebook, question, given, ())
    result = _result(question.id, found, notebook, (), {}, Pictures({}))
    return result.answer, result.cells


def written_result(
    notebook: Notebook,
    question: Question,
    given: Given,
    cells: Sequence[CellResult],
    files: Files,
    checked: Sequence[int] = (),
) -> QuestionResult:
    """The whole answer. `cells` are from our run, and `files` lie beside the notebook.

    `checked` are the cells that the checks of the same question judged.
    """
    found = passages_or_strays(notebook, question, given)
    found = _with_code(found, notebook, question, given, checked)
    if not found and question.stubs and not question.part_of:
        found = _with_cells([], notebook, stray_code(notebook, question, given))
    found = _with_given_output(found, notebook, question, cells)
    return _result(question.id, found, notebook, cells, files, Pictures(files))


def result_of_cells(
    question: str,
    numbers: Sequence[int],
    notebook: Notebook,
    cells: Sequence[CellResult],
    files: Files,
) -> QuestionResult:
    """The answer that is these whole cells."""
    chosen = [(number, notebook.cells[number - 1]) for number in numbers]
    found = [Passage(number, cell, cell.source.split("\n")) for number, cell in chosen]
    return _result(question, found, notebook, cells, files, Pictures(files))


def marked_questions(
    notebook: Notebook, cells: Sequence[CellResult], files: Files, prompts: Sequence[str] = ()
) -> list[QuestionResult]:
    """The answers to the questions that Otter Assign marked for hand grading."""
    pictures = Pictures(files)
    return [
        replace(
            _result(block.id, block.passages, notebook, cells, files, pictures),
            prompt=Pictures({}).shown(0, Cell("markdown", block.prompt)).source,
        )
        for block in blocks(notebook, prompts)
    ]


def with_pictures(
    notebook: Notebook, cells: Sequence[CellResult], files: Files
) -> tuple[CellResult, ...]:
    """The cells of a run, with the pictures of each Markdown cell as its outputs."""
    pictures = Pictures(files)
    return tuple(
        pictures.shown(cell.number, notebook.cells[cell.number - 1])
        if cell.kind == "markdown"
        else cell
        for cell in cells
    )


def _with_code(
    found: list[Passage],
    notebook: Notebook,
    question: Question,
    given: Given,
    checked: Sequence[int],
) -> list[Passage]:
    """Adds the cells that define the question's names, if they are not under its heading."""
    if not question.stubs:
        return found
    handed_out = set(map(squeezed, (*question.stubs, *given.code)))
    own = {
        number: {name for statement in statements(cell.source) for name in statement.binds}
        for number, cell in enumerate(notebook.cells, start=1)
        if cell.kind == "code" and not cell.ignored
        if squeezed(cell.source) not in handed_out and not is_untouched(cell.source)
    }
    there, wanted = {passage.number for passage in found}, own.keys() & checked
    for name in question.defines:
        defining = [number for number, names in own.items() if name in names]
        if not (there | wanted).intersection(defining):
            wanted.update(defining[-1:])
    if not (found or wanted):
        wanted = _filled_in(notebook, question, own)
    return _with_cells(found, notebook, wanted - there)


def _filled_in(notebook: Notebook, question: Question, own: Iterable[int]) -> set[int]:
    """The cells that keep all the given lines of a stub which is gone, for a lost heading."""
    left = {squeezed(cell.source) for cell in notebook.cells}
    frames = [
        {line.strip() for line in stub.splitlines() if line.strip() and "..." not in line}
        for stub in question.stubs
        if squeezed(stub) not in left
    ]
    lines = {n: set(map(str.strip, notebook.cells[n - 1].source.splitlines())) for n in own}
    return {n for n in lines if any(frame and frame <= lines[n] for frame in frames)}


def _with_given_output(
    found: list[Passage], notebook: Notebook, question: Question, cells: Sequence[CellResult]
) -> list[Passage]:
    """Adds the question's given cells below the answer, where they print, draw or fail."""
    if not (found and question.stubs):
        return found
    stubs, there = set(map(squeezed, question.stubs)), {passage.number for passage in found}
    shown = set()
    for cell in (cell for cell in cells if cell.number > found[0].number):
        if cell.kind != "code" and MARKER.search(notebook.cells[cell.number - 1].source):
            break
        is_given = cell.kind == "code" and squeezed(cell.source) in stubs
        if is_given and (cell.outputs or cell.error):
            shown.add(cell.number)
    return _with_cells(found, notebook, shown - there)


def _with_cells(found: list[Passage], notebook: Notebook, numbers: set[int]) -> list[Passage]:
    cells = {number: notebook.cells[number - 1] for number in numbers}
    added = (Passage(number, cell, cell.source.split("\n")) for number, cell in cells.items())
    return sorted((*found, *added), key=lambda passage: passage.number)


def _result(
    question: str,
    found: Sequence[Passage],
    notebook: Notebook,
    cells: Sequence[CellResult],
    files: Files,
    pictures: Pictures,
) -> QuestionResult:
    if not found:
        return QuestionResult(question)
    ran = {cell.number: cell for cell in cells}
    shown = tuple(
        replace(ran.get(part.number, CellResult(part.number, "code", "")), source=part.source)
        if part.cell.kind == "code"
        else pictures.shown(part.number, replace(part.cell, source=part.source))
        for part in found
    )
    answer = re.sub(r"\n{3,}", "\n\n", "\n\n".join(map(_text, shown))).strip()
    shown = tuple(cell for cell in shown if cell.source.strip())
    answer = answer or "\n".join(cell.source for cell in shown)  # such as a lone #
    extras: list[object] = [cell.outputs for cell in shown if cell.kind != "code" and cell.outputs]
    if code := [c for c in shown if c.kind == "code" and (c.outputs or c.error)]:
        extras.append(_origin(code, notebook, files))
    seen = [(c.kind, _tidy(c), _as_seen(c), c.error and c.error.kind) for c in shown]
    return QuestionResult(
        question,
        answer=answer,
        answer_key=_digest(seen),
        cells=tuple(dict.fromkeys(cell.number for cell in shown)),
        written=shown,
        extras=_digest(extras) if extras else "",
    )


def _text(cell: CellResult) -> str:
    if cell.kind != "code":
        return cell.source
    if is_comments(cell.source):
        return "\n".join(line.lstrip("# ") for line in cell.source.splitlines())
    return f"```python\n{cell.source}\n```"


def _tidy(cell: CellResult) -> str:
    """The source without the spaces that do not show."""
    source = cell.source.rstrip()
    return re.sub(r"(?<=\S) +", " ", source) if cell.kind == "markdown" else source


def _as_seen(cell: CellResult) -> tuple[Output, ...]:
    """Its outputs without the address that a last `plt.legend()` prints."""
    return tuple(replace(each, text=without_addresses(each.text)) for each in cell.outputs)


def _origin(code: Sequence[CellResult], notebook: Notebook, files: Files) -> object:
    """The code and files that these cells' outputs come from.

    They stand for the outputs, in which a time or an address may differ from run to run.
    """
    above = [
        statement
        for cell in notebook.cells[: code[-1].number]
        if cell.kind == "code"
        for statement in statements(cell.source)
    ]
    own = [statement for cell in code for statement in statements(cell.source)]
    needed = needed_for({name for statement in own for name in statement.uses}, above)
    values = {name for s in needed if not imports(s.source) for name in s.binds}
    # A method may change its object, as `append` does.
    changing = [s for s in above if values.intersection(re.findall(r"\b(\w+)\.\w", s.source))]
    needed += [*changing, *needed_for({name for s in changing for name in s.uses}, above)]
    sources = list(dict.fromkeys(statement.source for statement in (*own, *needed)))
    text = "\n".join(sources)
    named = [path for path in sorted(files) if path.split("/")[-1].removesuffix(".py") in text]
    return list(map(equivalence_key, sources)), [sha256(files[path]).digest() for path in named]


def _digest(value: object) -> str:
    return sha256(msgpack.encode(value)).hexdigest()[:16]
