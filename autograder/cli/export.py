from pathlib import Path

import click

from autograder.cli import options


@click.command()
@click.argument("assignment")
@click.option(
    "--format",
    "lms",
    required=True,
    type=click.Choice(["canvas", "moodle", "blackboard", "brightspace"], case_sensitive=False),
)
@options.out
@click.option(
    "--template",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The LMS's own export, which gives the students' ids and the grade column.",
)
@click.option("--column", metavar="HEADING", help="The template's column, if that is not clear.")
@click.option("--section", metavar="NAME", help="Only this section, or with - those in none.")
@click.option(
    "--scale/--no-scale",
    default=None,
    help="Where the template's column has another maximum: convert the points, or do not.",
)
@click.option(
    "--to",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV file to write. For Canvas and Moodle, a feedback zip is written beside it.",
)
def export(
    assignment: str,
    lms: str,
    out: Path,
    template: Path | None,
    column: str | None,
    section: str | None,
    scale: bool | None,
    to: Path,
) -> None:
    """Write final grades, and feedback, for upload to an LMS."""
    from autograder.cli.export_summary import export_and_sum_up
    from autograder.lms.grade_export import Template

    if not template and scale is not None:
        raise click.UsageError("--scale and --no-scale need --template, which gives the maximum.")
    if section is not None and not section.strip():
        raise click.UsageError("--section is empty. Name a section, or give - for those in none.")
    given = Template(template, scale) if template else None
    export_and_sum_up(assignment, lms, out, given, to, column, section or "")
