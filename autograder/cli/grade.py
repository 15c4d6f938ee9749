from contextlib import nullcontext
from pathlib import Path

import click

from autograder.cli import options


@click.command()
@click.argument("assignment")
@click.argument("submissions", nargs=-1, type=click.Path(exists=True, path_type=Path))
@options.out
@options.jobs
@click.option(
    "--cell-timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="CPU time for one cell, in place of the config's. It is remembered.",
)
@click.option(
    "--roster",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The class list, as CSV or xlsx.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@options.no_sandbox
def grade(
    assignment: str,
    submissions: tuple[Path, ...],
    out: Path,
    jobs: int | None,
    cell_timeout: float | None,
    roster: Path | None,
    scheduler: str | None,
    no_sandbox: bool,
) -> None:
    """Grade notebooks, folders or LMS downloads.

    ASSIGNMENT is a name in this course, or an otter autograder.zip. With no SUBMISSIONS, those in
    the gradebook are graded again wherever the checks or the libraries have changed.
    """
    from autograder.service.workers.starting import head_start, quick_imports, tell_early_worker

    with nullcontext() if scheduler else head_start():
        with quick_imports():
            from autograder.formats.libraries import PLOTS, usual_for
            from autograder.formats.loading import is_otter_master, load_assignment

            if is_otter_master(Path(), assignment):
                tell_early_worker(True, ["otter"])
            loaded = load_assignment(Path(), assignment)
        tell_early_worker(PLOTS in usual_for(loaded))
        with quick_imports():
            from autograder.cli.grade_summary import grade_and_sum_up
            from autograder.service.grade_class import Batch

        batch = Batch(
            Path(), assignment, submissions, out, roster, cell_timeout, jobs, scheduler, no_sandbox
        )
        grade_and_sum_up(batch._replace(loaded=loaded))
