from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Make a course folder that holds the shipped course."""
    from autograder.authoring.scaffold import make_course
    from autograder.formats.loading import assignment_names

    make_course(folder)
    click.echo(f"Made {folder}, with {', '.join(assignment_names(folder))}.")
    click.echo("In it, run `autograder new NAME` for your own, or `autograder build` to hand out.")
