from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autograder.cli import options

if TYPE_CHECKING:
    from autograder.authoring.verification import Verified
    from autograder.authoring.weak_checks.finder import Advice


@click.command()
@click.argument("assignments", nargs=-1, metavar="[ASSIGNMENT]...")
@click.option(
    "--seeds",
    type=click.IntRange(min=1),
    default=3,
    show_default=True,
    help="How many course seeds to try.",
)
@click.option(
    "--weak-checks/--no-weak-checks",
    default=True,
    show_default=True,
    help="List small edits that make the solution wrong and keep full marks.",
)
@options.jobs
@options.no_sandbox
def verify(assignments: tuple[str, ...], weak_checks: bool, **settings: Any) -> None:
    """Prove the checks against the solution, the starter and every known answer."""
    verify_and_print(Path(), assignments, advise=_advise if weak_checks else None, **settings)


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


def _advise(advice: "Advice") -> None:
    from autograder.cli.printing import say

    if advice.spots:
        say("Advice: each of these edits to the solution keeps full marks. If the input below it")
        say("is within the task, add a check with one like it.")
    for spot in advice.spots:
        say("")
        say(f"  {spot.question}, line {spot.line} of its solution")
        for line in f"{spot.change}\n{spot.evidence}".split("\n"):
            say(f"    {line}")
    for question in advice.unfinished:
        say(f"The search for weak checks of '{question}' is incomplete: it crashed or hung.")
