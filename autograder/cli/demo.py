import shlex
from pathlib import Path

import click

from autograder.cli import options


@click.command()
@click.argument("assignment", required=False)
@click.option(
    "--students",
    type=click.IntRange(min=4),
    default=60,
    show_default=True,
    help="The size of the class.",
)
@options.out
@options.jobs
@options.no_sandbox
def demo(
    assignment: str | None, students: int, out: Path, jobs: int | None, no_sandbox: bool
) -> None:
    """Make a synthetic class from the known answers, and grade it.

    It uses the course in this folder, or else the one that comes with the package, and by default
    the assignment with the most questions.
    """
    from autograder.authoring.demo_class import CELL_SECONDS, write_class
    from autograder.cli.grade_summary import grade_and_sum_up
    from autograder.service.grade_class import Batch
    from autograder.service.links import demo_links

    root, name, folder = write_class(assignment, students, out)
    click.echo(f"Wrote {students} synthetic submissions to {folder}.")
    grade_and_sum_up(Batch(root, name, (folder,), out, None, CELL_SECONDS, jobs, None, no_sandbox))
    if links := demo_links(out, root, name):
        click.echo(f"To try the course server: autograder serve --out {shlex.quote(str(out))}")
        for role, label in (
            ("student", "a student"),
            ("ta", "a TA"),
            ("instructor", "an instructor"),
        ):
            click.echo(f"  Open it as {label}: {links[role]}")
    else:
        click.echo(f"Real people sign in to {out}. To try the server, give the demo another --out.")
