from pathlib import Path

import click


@click.command()
@click.argument("name")
def new(name: str) -> None:
    """Add a small working assignment, for you to rewrite."""
    from autograder.authoring.scaffold import make_assignment

    written = make_assignment(Path(), name)
    roles = ("the master notebook", "public checks", "hidden checks", "known answers and hints")
    for path, role in zip(written, roles, strict=True):
        click.echo(f"{path}: {role}")
    click.echo(f"Edit these, then run `autograder verify {name}` and `autograder build {name}`.")
