from functools import partial
from pathlib import Path

import click

from autograder.cli import options
from autograder.cli.verify import verify_and_print


@click.command()
@click.argument("assignments", nargs=-1, metavar="[ASSIGNMENT]...")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="dist",
    show_default=True,
    help="The folder for each assignment's two zips.",
)
@options.jobs
@options.no_sandbox
def build(assignments: tuple[str, ...], out: Path, jobs: int | None, no_sandbox: bool) -> None:
    """Verify, refresh the starter, and write the handout and the bundle for otter."""
    from autograder.authoring import build_zips

    verify = partial(verify_and_print, jobs=jobs, no_sandbox=no_sandbox)
    for built in build_zips.build(Path(), assignments, out, verify):
        click.echo(f"{built.handout}     for students")
        click.echo(f"{built.bundle}  for otter and Gradescope: keep it private")
