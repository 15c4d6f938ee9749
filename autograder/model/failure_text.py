"""How a failure reads, wherever it is shown: in a report, in results.json or in a notebook."""

from textwrap import indent

from autograder.model.records import Counterexample, Failure

LABEL_WIDTH = 10


def lines(failure: Failure) -> list[str]:
    """All that a student is told, as plain text."""
    told = plain(failure.message).splitlines()
    if failure.example:
        told.append(example_text(failure.example, aligned=False))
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


def example_text(example: Counterexample, *, aligned: bool = True) -> str:
    """`aligned` starts a value's further lines below its first."""
    return "\n".join(
        f"{label}:".ljust(LABEL_WIDTH)
        + (indent(value, " " * LABEL_WIDTH).lstrip() if aligned else value)
        for label, value in example_rows(example).items()
    )
