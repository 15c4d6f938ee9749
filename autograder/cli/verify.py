from pathlib import Path

import click

from autograder.cli import options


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
    from autograder.cli.proving import prove

    prove(Path(), assignments, seeds=seeds, jobs=jobs, no_sandbox=no_sandbox)
