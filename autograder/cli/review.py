"""`autograder review`"""

import getpass
from pathlib import Path

import click

from autograder.cli import options


@click.command()
@options.out
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8750,
    show_default=True,
    help="The port on 127.0.0.1; 0 picks a free one.",
)
@click.option(
    "--ta",
    "tas",
    metavar="NAME",
    multiple=True,
    help="A TA who gets a link of their own. Repeat it for each.  [default: you]",
)
def review(out: Path, port: int, tas: tuple[str, ...]) -> None:
    """Serve the review page, and print its sign-in link."""
    from autograder.web.server import listening

    if not all(name.strip() for name in tas) or len(set(tas)) < len(tas):
        raise click.BadParameter("each TA needs a name of their own.", param_hint="--ta")
    with listening(out, port, list(tas) or [_user()]) as running:
        for name, link in running.links.items():
            click.echo(f"Sign in as {name}: {link}")
        click.echo("A link is a password: give each only to its TA. Ctrl-C stops the server.")
        running.server.run()
        if running.writer.busy:
            click.echo("Finishing the students' reports.")


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "instructor"
