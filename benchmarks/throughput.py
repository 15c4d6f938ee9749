"""Times `autograder grade` beside otter, nbgrader and the floor, with one worker each."""

import argparse
import os
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from autograder.formats.loading import assignment_names
from benchmarks import peers
from benchmarks.common import COURSE, make_class, prepare, tool, watched, write_class

COLUMNS = (
    "Assignment|Ours, ms|otter, ms|nbgrader, ms|Floor, ms|× otter|× nbgrader|× floor|Worker, MB"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=assignment_names(COURSE))
    parser.add_argument("--students", type=int, default=100)
    parser.add_argument("--sample", type=int, default=8, help="how many the peers are timed on")
    parser.add_argument("--seed", type=int, default=1, help="of the synthetic class")
    options = parser.parse_args()
    # Threads only slow these small matrices down, so the peers get the setting that we use.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    # nbgrader runs alembic by name.
    os.environ["PATH"] = f"{tool('alembic').parent}{os.pathsep}{os.environ['PATH']}"
    prepare()
    print(f"\n| {COLUMNS.replace('|', ' | ')} |\n|---|{'--:|' * COLUMNS.count('|')}")
    ratios = []
    for name in options.assignments:
        notebooks = make_class(name, options.students, options.seed)
        bare = [peers.without_our_checks(notebook) for notebook in notebooks]
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            handed_in = write_class(folder / "class", notebooks)
            grade = (tool("autograder"), "grade", name, handed_in)
            timing = watched(*grade, "--out", folder / "out", "--jobs", 1)
            ours = timing.seconds / options.students
            otter = peers.otter(folder / "otter", bare[: options.sample])
            nbgrader = peers.nbgrader(folder / "nbgrader", bare[: options.sample], options.students)
            floor = peers.floor(folder / "floor", bare[: 2 * options.sample])
        ratios.append((otter / ours, nbgrader / ours))
        cells = [f"{1000 * each:.0f}" for each in (ours, otter, nbgrader, floor)]
        cells += [f"{each:.1f}" for each in (*ratios[-1], ours / floor)]
        print(f"| `{name}` | {' | '.join(cells)} | {timing.workers_mb:.0f} |", flush=True)
    means = " | ".join(f"**{geometric_mean(each):.1f}**" for each in zip(*ratios, strict=True))
    print(f"| Geometric mean | | | | | {means} | | |")


if __name__ == "__main__":
    main()
