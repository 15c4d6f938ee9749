from pathlib import Path

import click

from autograder.cli import options


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.out
def backup(file: Path, out: Path) -> None:
    """Write a whole copy of the gradebook, even while it is in use."""
    from autograder.gradebook.backup import back_up
    from autograder.gradebook.database import FILE_NAME

    back_up(out, file)
    click.echo(f"Wrote {file}. To restore it, copy it to {out / FILE_NAME} while nothing runs.")
