"""Prints the wall and CPU time of each command and page, and fails on a route that it leaves out.

    python -m benchmarks.pages [--students 30 --students 3000] [--keep DIR] [--profiles DIR]

Each is timed once, in the order of the table. Requests go straight to the application of `serve`,
whose staff pages are those of `review`.
"""

import csv
import os
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from autograder.gradebook import runs
from autograder.gradebook.database import open_gradebook
from autograder.service.served_course import ServedCourse
from autograder.web.app import create_app
from autograder.web.keyrings import CourseKeyring
from autograder.web.report_writer import ReportWriter
from autograder.web.server import warm_up
from benchmarks.common import prepare
from benchmarks.pages import lti, staff, students, term
from benchmarks.pages.stopwatch import Browser, Cost, Stopwatch
from benchmarks.pages.term import MARKED, NAMES, OPEN


def build(watch: Stopwatch, size: int) -> None:
    term.make_term(watch.course, watch.out, size)
    roster = ("--roster", watch.out / "roster.csv")
    watch.command("`grade`, writing the term's reports", "grade", MARKED, *roster)


def run_commands(watch: Stopwatch) -> dict[str, str]:
    """Gives each person's key."""
    out, tas = watch.out, ("--ta", "ana", "--ta", "bo")
    watch.command("`grade`, with nothing new", "grade", MARKED, "--roster", out / "roster.csv")
    watch.command("`links`", "links", *tas, "--to", out / "links.csv")
    watch.command("`backup`", "backup", out / "copy.sqlite")
    export = ("export", MARKED, "--format", "canvas", "--to", out / "canvas.csv")
    watch.command("`export`", *export, says="No grade was sent for")  # those in doubt
    watch.command("`similarity`", "similarity", MARKED)
    watch.server("review")
    watch.server("serve")
    with (out / "links.csv").open(encoding="utf-8-sig") as file:
        return {row["student"] or row["name"]: row["key"] for row in csv.DictReader(file)}


def visit(watch: Stopwatch, keys: dict[str, str], size: int) -> None:
    out, writer = watch.out, ReportWriter(watch.out)
    with (
        watch.counting_sql(),
        closing(ServedCourse(watch.course, out, jobs=1)) as served,
        open_gradebook(out) as book,
    ):
        app = create_app(writer, CourseKeyring(out), served)
        watch.follow(app)
        for template in app.jinja_env.list_templates(["html"]):
            app.jinja_env.get_template(template)
        warm_up()
        while len(served.assignments()) < len(NAMES):
            time.sleep(0.1)
        watch.queue("The queue, after a start")
        assert not any(runs.pending(book, name) for name in NAMES)
        own, ta, boss = (Browser(app, watch, keys[who]) for who in ("s0005", "ana", "instructor"))
        students.read_grade(own, book)
        notebooks = sorted((watch.course / "handed_in" / OPEN).iterdir())[:2]
        students.hand_in(own, book, [path.read_bytes() for path in notebooks])
        watch.queue("The queue, after an upload is graded")
        staff.look(ta)
        staff.mark(ta, book)
        watch.queue("The reports for that comment")
        staff.answer_regrade(ta)
        staff.compare(ta)
        staff.decide(boss, book)
        lti.tour(app, boss, size)
        staff.decide_for_class(boss, book)
        with watch("The reports that were left to write"):
            writer.finish()
    routes = {(r.endpoint, m) for r in app.url_map.iter_rules() for m in r.methods}
    if left_out := {each for each in routes - watch.timed if each[1] in ("GET", "POST")}:
        sys.exit(f"These routes were not timed: {sorted(left_out)}")


def measure(kept: Path, scratch: Path, size: int, profiles: Path | None) -> dict[str, Cost]:
    built = kept / str(size)
    watch = Stopwatch(kept / "course", built, profiles and profiles / str(size))
    if not built.exists():
        build(watch, size)
    if kept != scratch:
        watch.out = shutil.copytree(built, scratch / str(size), copy_function=_copy)
    visit(watch, run_commands(watch), size)
    return watch.costs


def _copy(source: str, target: str) -> None:
    """A report is replaced and never changed, so copies may share it."""
    (os.link if source.endswith((".html", ".json")) else shutil.copy2)(source, target)


@click.command(help=__doc__)
@click.option("--students", "sizes", type=click.IntRange(30), multiple=True, default=(30, 3000))
@click.option("--keep", type=Path, help="Build the terms here, or use those that are here.")
@click.option("--profiles", type=Path, help="Write a cProfile of each row here.")
def main(sizes: tuple[int, ...], keep: Path | None, profiles: Path | None) -> None:
    prepare()
    with TemporaryDirectory(dir=keep and keep.absolute().parent) as scratch:
        kept = keep.absolute() if keep else Path(scratch)
        if not (kept / "course").exists():
            term.make_course(kept / "course")
        columns = [measure(kept, Path(scratch), size, profiles) for size in sizes]
    print("| Milliseconds |", *(f"{size:,}: wall | CPU | SQL |" for size in sizes))
    print("|---|" + "--:|" * 3 * len(sizes))
    for label in min(columns, key=len):
        costs = (column[label] for column in columns)
        cells = (
            f"{1e3 * c.wall:,.0f} | {1e3 * c.cpu:,.0f} | {c.statements or ''} |" for c in costs
        )
        print(f"| {label} |", *cells)


if __name__ == "__main__":
    main()
