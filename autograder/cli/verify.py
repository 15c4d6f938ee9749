from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autograder.cli import options

if TYPE_CHECKING:
    from autograder.authoring.verification import Verified


@click.command()
@click.argument("assignments", nargs=-1, metavar="[ASSIGNMENT]...")
@click.option(
    "--seeds",
    type=click.IntRange(min=1),
    default=3,
    show_default=True,
    help="How many course seeds to try.",
)
@options.jobs
@options.no_sandbox
def verify(assignments: tuple[str, ...], seeds: int, jobs: int | None, no_sandbox: bool) -> None:
    """Prove the checks against the solution, the starter and every known answer."""
    verify_and_print(Path(), assignments, seeds=seeds, jobs=jobs, no_sandbox=no_sandbox)


def verify_and_print(root: Path, names: Sequence[str], **settings: Any) -> None:
    from autograder.authoring import verification
    from autograder.cli.printing import progress_bar

    verification.verify(root, names, follow=progress_bar, report=_print, **settings)


def _print(found: "Verified") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from autograder.cli.printing import say

    name, known, seeds, broken, slips, blank = found
    tried = f"{known} known answer{'s' * (known != 1)}, {seeds} seed{'s' * (seeds != 1)}"
    outcome = f"{len(slips)} slipped through" if slips else "failed" if broken else "passed"
    say(f"{name}: {outcome} ({blank or tried})")
    for slip in broken:
        say(f"A check is broken (tried on {slip.answer}). {slip.what}")
    if slips:
        table = Table("Question", "Answer", "What happened", show_lines=True)
        for column in table.columns:
            column.overflow = "fold"
        for slip in slips:
            table.add_row(*map(Text, slip))
        Console().print(table)
