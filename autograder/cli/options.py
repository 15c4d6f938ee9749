"""Options that several commands share."""

from pathlib import Path

import click

out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="grading",
    show_default=True,
    help="The folder that holds the gradebook and the reports.",
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    help="Notebooks graded at once.  [default: what the CPU and memory allow]",
)
no_sandbox = click.option(
    "--no-sandbox",
    is_flag=True,
    help="Run notebooks with your own rights. Only for code that you trust.",
)
