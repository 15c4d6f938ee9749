from pathlib import Path

import click

from autograder.cli import options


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
    from autograder.cli.proving import prove
    from autograder.formats.native.course import (
        PUBLIC,
        assignment_names,
        load_native,
        read_course_config,
    )
    from autograder.formats.native.handout import make_handout
    from autograder.formats.native.starter import refresh_starter
    from autograder.model.errors import WrongCall
    from autograder.model.files import write_whole
    from autograder.otter_bridge.bundle import make_bundle

    root = Path()
    if out.resolve().is_relative_to((root / PUBLIC).resolve()):
        raise WrongCall(f"{out} is for students, and autograder.zip holds the solutions.")
    prove(root, assignments, jobs=jobs, no_sandbox=no_sandbox)
    for name in assignments or assignment_names(root):
        refresh_starter(root, name)
        package = load_native(root, name)
        handout = make_handout(root, package)
        bundle = make_bundle(package, read_course_config(root, name))
        write_whole(out / name / "handout.zip", handout)
        write_whole(out / name / "autograder.zip", bundle, private=True)
        click.echo(f"{out / name / 'handout.zip'}     for students")
        click.echo(f"{out / name / 'autograder.zip'}  for otter and Gradescope: keep it private")
