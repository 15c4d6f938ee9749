"""Times `autograder grade` beside otter, nbgrader and the floor, with one worker each."""

import argparse
import os
import sys
from collections.abc import Iterable
from math import isnan, nan
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from autograder.formats.loading import assignment_names
from benchmarks import peers
from benchmarks.common import COURSE, make_class, prepare, tool, watched, write_class

COLUMNS = "Assignment|Ours, ms|otter, ms|nbgrader, ms|Floor, ms|× otter|× nbgrader|Worker, MB"
FLOOR_SAMPLE = 8


class Row(NamedTuple):
    """Seconds for each notebook."""

    ours: float
    otter: float
    nbgrader: float
    floor: float
    worker_mb: float


def side_by_side(name: str, students: int, sample: int, seed: int, *, nbgrader: bool) -> Row:
    notebooks = make_class(name, students, seed)
    bare = [peers.without_our_checks(notebook) for notebook in notebooks[:sample]]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        grade = (tool("autograder"), "grade", name, write_class(folder / "class", notebooks))
        timing = watched(*grade, "--out", folder / "out", "--jobs", 1)
        row = Row(
            timing.seconds / students,
            peers.otter(folder / "otter", bare),
            peers.nbgrader(folder / "nbgrader", bare, students) if nbgrader else nan,
            peers.floor(folder / "floor", bare[:FLOOR_SAMPLE]),
            timing.workers_mb,
        )
    print(f"{name}, seed {seed}: {row}", file=sys.stderr)
    return row


def spread(figures: Iterable[float], digits: int = 0) -> str:
    figures = sorted(each for each in figures if not isnan(each))
    middle, least, most = (f"{x:.{digits}f}" for x in (median(figures), figures[0], figures[-1]))
    return f"{middle} ({least}–{most})" if len(figures) > 1 else middle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=assignment_names(COURSE))
    parser.add_argument("--students", type=int, default=100)
    parser.add_argument("--sample", type=int, default=15, help="how many the peers are timed on")
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13], help="one a run")
    parser.add_argument("--nbgrader-runs", type=int, default=3, help="it is left out of the rest")
    options = parser.parse_args()
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # for the floor
    prepare()
    runs = [
        [
            side_by_side(
                name, options.students, options.sample, seed, nbgrader=n < options.nbgrader_runs
            )
            for name in options.assignments
        ]
        for n, seed in enumerate(options.seeds)
    ]
    print(f"\n| {COLUMNS.replace('|', ' | ')} |\n|---|{'--:|' * COLUMNS.count('|')}")
    for name, rows in zip(options.assignments, zip(*runs, strict=True), strict=True):
        ours, otter, nbgrader, floor, megabytes = zip(*rows, strict=True)
        cells = [spread(1000 * each for each in times) for times in (ours, otter, nbgrader)]
        cells += [f"{1000 * median(floor):.0f}"]
        cells += [spread((row.otter / row.ours for row in rows), 1)]
        cells += [spread((row.nbgrader / row.ours for row in rows), 1)]
        print(f"| `{name}` | {' | '.join(cells)} | {max(megabytes):.0f} |")
    otter_mean = spread((geometric_mean(r.otter / r.ours for r in run) for run in runs), 1)
    with_it = runs[: options.nbgrader_runs]
    nbgrader_mean = spread((geometric_mean(r.nbgrader / r.ours for r in run) for run in with_it), 1)
    print(f"| Geometric mean | | | | | **{otter_mean}** | **{nbgrader_mean}** | |")


if __name__ == "__main__":
    main()
