"""Times `autograder grade` beside otter and nbgrader, each on an assignment in its own format.

The class is synthetic: the peer's own handout, with each answer the solution's or left blank.
"""

import argparse
import csv
import json
import math
import random
import re
import shutil
import sys
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks import peers
from benchmarks.common import prepare, seconds, tool
from benchmarks.large_table import write_master

COLUMNS = "Assignment|Peer|Ours, ms|Peer, ms|Times|Scores that agree"
# nbgrader's usual header asks for these, so in a real class no two first cells are alike.
NAME_TO_FILL_IN = re.compile(r'^([A-Z_]*NAME) = ""', re.MULTILINE)

Json = dict[str, Any]


class Graded(NamedTuple):
    seconds_each: float
    scores: list[float]


def synthetic_class(handout: Json, answers: dict[int, str], size: int, seed: int) -> list[str]:
    """`answers` are by their cell's position. No two students' answers have the same text."""
    chance, notebooks = random.Random(seed), []
    for number in range(size):
        done = chance.choices([1, 0, chance.uniform(0.5, 1)], weights=[45, 5, 50])[0]
        cells = []
        for position, cell in enumerate(handout["cells"]):
            source = NAME_TO_FILL_IN.sub(rf'\1 = "{student(number)}"', "".join(cell["source"]))
            if position in answers and chance.random() < done:
                source = f"{answers[position]}\n# {student(number)}"
            cells.append(cell | {"source": source})
        notebooks.append(json.dumps(handout | {"cells": cells}))
    return notebooks


def student(number: int) -> str:
    return f"synthetic-{number:04}"


def read(path: Path) -> Json:
    notebook: Json = json.loads(path.read_bytes())
    return notebook


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def column(path: Path, key: str, name: str) -> list[float]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row[key])
    return [float(row[name] or "nan") for row in rows if row[key].startswith("synthetic")]


def ours(course: Path, name: str, submissions: Path) -> Graded:
    grade = (tool("autograder"), "grade", name, submissions, "--out", course / "out", "--jobs", 1)
    whole = seconds(*grade, cwd=course)
    scores = column(course / "out" / name / "grades.csv", "student", "auto")
    if len(set(scores)) == 1:
        sys.exit(f"Everyone has {scores[0]:g} points for {name}. Does it hold its solutions?")
    return Graded(whole / len(scores), scores)


def beside_otter(master: Path, folder: Path, options: argparse.Namespace) -> tuple[Graded, Graded]:
    name, theirs = master.stem, folder / "otter"
    for copy in (theirs, folder / "course/solutions" / name):
        shutil.copytree(master.parent, copy, ignore=shutil.ignore_patterns("dist", ".*"))
    assign = ("assign", master.name, "dist", "--no-pdfs", "--no-run-tests")
    seconds(peers.tool_of("otter"), *assign, cwd=theirs)
    handout, solved = (read(theirs / "dist" / s / master.name) for s in ("student", "autograder"))
    notebooks = synthetic_class(
        handout, _otters_answers(handout, solved), options.students, options.seed
    )
    paths = [
        write(folder / "class" / student(number) / master.name, text)
        for number, text in enumerate(notebooks)
    ]
    (bundle,) = (theirs / "dist/autograder").glob("*.zip")
    peer = Graded(*peers.otter_run(bundle, paths[: options.sample]))
    return ours(folder / "course", name, folder / "class"), peer


def _otters_answers(handout: Json, solved: Json) -> dict[int, str]:
    given, whole = (
        [(n, "".join(c["source"])) for n, c in enumerate(each["cells"]) if c["cell_type"] == "code"]
        for each in (handout, solved)
    )
    texts = [source for _, source in given], [source for _, source in whole]
    return {
        position: answer
        for kind, a, a_end, b, b_end in SequenceMatcher(None, *texts, False).get_opcodes()
        if kind == "replace"
        for (position, _), (_, answer) in zip(given[a:a_end], whole[b:b_end], strict=False)
    }


def beside_nbgrader(
    source: Path, folder: Path, options: argparse.Namespace
) -> tuple[Graded, Graded]:
    """`source` is COURSE/source/NAME. The peer's start-up is spread over the class, as ours is."""
    name, theirs, course = source.name, folder / "nbgrader", folder / "course"
    for root, part in ((theirs, "source"), (course, "solutions")):
        shutil.copytree(source, root / part / name)
        for shared in source.parent.glob("*.ipynb"):
            shutil.copy(shared, root / part)
        for config in source.parents[1].glob("nbgrader_config.py"):
            shutil.copy(config, root)
    nbgrader = peers.tool_of("nbgrader")
    seconds(nbgrader, "generate_assignment", name, cwd=theirs)
    for path in sorted((theirs / "release" / name).glob("*.ipynb")):
        handout = read(path)
        answers = _nbgraders_answers(handout, read(theirs / "source" / name / path.name))
        for n, text in enumerate(synthetic_class(handout, answers, options.students, options.seed)):
            write(folder / "class" / student(n) / path.name, text)
            if n < options.sample:
                write(theirs / "submitted" / student(n) / name / path.name, text)
    whole = seconds(nbgrader, "autograde", name, cwd=theirs)
    start_up = seconds(nbgrader, "autograde", name, cwd=theirs)  # it skips what is done
    seconds(nbgrader, "export", cwd=theirs)
    scores = column(theirs / "grades.csv", "student_id", "score")
    peer = Graded((whole - start_up) / len(scores) + start_up / options.students, scores)
    return ours(course, name, folder / "class"), peer


def _nbgraders_answers(handout: Json, source: Json) -> dict[int, str]:
    def answer_id(cell: Json) -> str:
        marks = cell["metadata"].get("nbgrader", {})
        return marks["grade_id"] if marks.get("solution") else ""

    whole = {answer_id(cell): "".join(cell["source"]) for cell in source["cells"]}
    return {n: whole[key] for n, cell in enumerate(handout["cells"]) if (key := answer_id(cell))}


def report(title: str, peer_name: str, graded: Sequence[Graded]) -> bool:
    """Prints a row, and gives whether every score of the peer's is ours too."""
    own, peer = graded
    pairs = list(zip(own.scores, peer.scores, strict=False))
    agreed = sum(math.isclose(*pair, abs_tol=0.005) for pair in pairs)
    times = f"{1000 * own.seconds_each:.0f} | {1000 * peer.seconds_each:.0f}"
    ratio = peer.seconds_each / own.seconds_each
    print(
        f"| {title} | {peer_name} | {times} | {ratio:.1f} | {agreed} of {len(pairs)} |", flush=True
    )
    print(f"{title}: ours and the peer's scores: {pairs}", file=sys.stderr)
    return agreed == len(pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--otter", type=Path, nargs="*", default=[], help="master notebooks")
    parser.add_argument("--nbgrader", type=Path, nargs="*", default=[], help="source/NAME folders")
    parser.add_argument("--table-mb", type=int, default=100, help="0 leaves the table out")
    parser.add_argument("--students", type=int, default=100)
    parser.add_argument("--sample", type=int, default=5, help="how many the peer is timed on")
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--keep", type=Path, help="a new folder for the courses and classes")
    options = parser.parse_args()
    prepare()
    print(f"\n| {COLUMNS.replace('|', ' | ')} |\n|---|---|{'--:|' * (COLUMNS.count('|') - 1)}")
    with TemporaryDirectory() as scratch:
        folder, agreed = (options.keep or Path(scratch)).resolve(), True
        masters = {f"`{path.stem}`": path.resolve() for path in options.otter}
        if megabytes := options.table_mb:
            masters[f"A table of {megabytes} MB"] = write_master(folder / "made", megabytes)
        for title, master in masters.items():
            agreed &= report(title, "otter", beside_otter(master, folder / master.stem, options))
        for source in map(Path.resolve, options.nbgrader):
            graded = beside_nbgrader(source, folder / source.name, options)
            agreed &= report(f"`{source.name}`", "nbgrader", graded)
    if not agreed:
        sys.exit("Some scores differ from the peer's.")


if __name__ == "__main__":
    main()
