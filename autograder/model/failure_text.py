"""How a failure reads, wherever it is shown: in a report, in results.json or in a notebook."""

from collections.abc import Sequence

from autograder.model.records import CellResult, Counterexample, Failure, FaultyLine, QuestionResult

LABEL_WIDTH = 10
REPAIRED = "With a small change at {}, your answer passes every check of this question."


def lines(failure: Failure) -> list[str]:
    """All that a student is told, as plain text."""
    told = plain(failure.message).splitlines()
    if failure.example:
        told.append(example_text(failure.example))
    if failure.hint:
        told.append(f"Hint: {failure.hint}")
    if failure.cell:
        line = f", line {failure.line}" if failure.line else ""
        told.append(f"See cell {failure.cell}{line}.")
    return told


def plain(markdown: str) -> str:
    """The text without its code fences. The rest of Markdown reads well as it is."""
    return "\n".join(line for line in markdown.splitlines() if not line.startswith("```"))


def example_rows(example: Counterexample) -> dict[str, str]:
    """Each value that the example has, under its label."""
    rows = {"Input": example.call, "Yours": example.yours, "Expected": example.expected}
    return {label: value for label, value in rows.items() if value}


def example_pictures(example: Counterexample) -> dict[str, str]:
    """Each SVG that the example has, under the label of the row that it replaces in a page."""
    pictures = {"Yours": example.yours_svg, "Expected": example.expected_svg}
    return {label: svg for label, svg in pictures.items() if svg}


def example_text(example: Counterexample) -> str:
    """A value of several lines starts below its label, so its columns and indents stay true."""
    return "\n".join(
        f"{label}:\n{value}" if "\n" in value else f"{label}:".ljust(LABEL_WIDTH) + value
        for label, value in example_rows(example).items()
    )


def repaired(faults: Sequence[FaultyLine]) -> str:
    places = {(fault.cell, fault.line) for fault in faults}
    return REPAIRED.format("each of these lines" if len(places) > 1 else "this line")


def question_lines(result: QuestionResult, cells: Sequence[CellResult]) -> list[str]:
    """What follows a question's checks. Of a repair it gives the place, never the fix."""
    faults = result.repair.lines if result.repair else ()
    told = [repaired(faults)] if faults else []
    for fault in faults:
        source = next((cell.source for cell in cells if cell.number == fault.cell), "")
        told.append(f"Cell {fault.cell}, line {fault.line}. {fault.text}")
        told += [f"  > {n.strip()[:200]}" for n in source.split("\n")[fault.line - 1 : fault.line]]
    return told
