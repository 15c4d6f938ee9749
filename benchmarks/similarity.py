"""How well `similarity` finds planted copies, and how its cost grows.

    python benchmarks/similarity.py copies FOLDER... [--seeds 100-109] [--copydetect PYTHON]
    python benchmarks/similarity.py scale [--students 300 --students 3000]

A FOLDER is one question in the layout of the Refactory data set (Hu et al., ASE 2019):
code/correct/*.py and code/wrong/*.py. The classes are synthetic, and the programs in them real.

That data names no authors, and holds several attempts of one student under nearby numbers. So
that two "honest" students do not get one person's work, a program is left out if its text is
nearly that of one up to ten numbers before it, or if it is long and nearly that of any earlier
one. Only raw text decides this, never the method under test. Short programs that many wrote
alike stay in. The rest are dealt out at random, each at most once to a question, and a source
of a copy is drawn like anyone else, however common their answers are.
"""

import ast
import json
import random
import re
import shutil
import subprocess
from collections import Counter
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
from common import COURSE, make_class, prepare, seconds, tool, watched, write_class
from disguises import disguised

from autograder.similarity.compare import compare
from autograder.similarity.records import Answer, Part, Work

HANDFUL = 5
NEARBY, NEAR_ATTEMPT, LONG, NEAR_TWIN = 10, 0.5, 60, 0.75
COPYDETECT = """
import json, sys
from itertools import combinations
from pathlib import Path
from copydetect import CodeFingerprint, compare_files
prints = {p.stem: CodeFingerprint(str(p), 25, 1) for p in sorted(Path(sys.argv[1]).glob("*.py"))}
scored = [(compare_files(prints[a], prints[b])[1], a, b) for a, b in combinations(prints, 2)]
print(json.dumps([(a, b) for _, a, b in sorted(scored, key=lambda row: -sum(row[0]))]))
"""

Ids = tuple[str, str]


class Task(NamedTuple):
    stub: str
    programs: list[str]


def read_task(folder: Path) -> Task:
    kept: list[str] = []
    seen: list[set[tuple[str, ...]]] = []
    for kind in ("correct", "wrong"):
        start = len(seen)
        for path in sorted(folder.glob(f"code/{kind}/*.py")):
            text = path.read_text()
            tokens = re.findall(r"\w+|\S", text)
            runs = set(zip(tokens, tokens[1:], tokens[2:], strict=False))
            likeness = [len(runs & other) / len(runs | other) for other in seen]
            seen.append(runs)
            is_attempt = max(likeness[start:][-NEARBY:], default=0) > NEAR_ATTEMPT
            is_twin = len(tokens) > LONG and max(likeness, default=0) > NEAR_TWIN
            if not (is_attempt or is_twin):
                kept.append(text)
    reference = ast.parse((folder / "code/reference/reference.py").read_text())
    heads = (ast.unparse(node).split("\n")[0] for node in reference.body)
    return Task("\n".join(f"{head}\n    # your code here\n    pass" for head in heads), kept)


def planted_class(
    tasks: list[Task], students: int, taken: int, hard: bool, seed: int
) -> tuple[dict[str, list[str]], dict[Ids, str]]:
    """Six whole copies, twelve partial ones, and rings of three and five that share a part."""
    chance = random.Random(seed)
    columns = [chance.sample(task.programs, students) for task in tasks]
    answers = {f"s{n:04}": [column[n] for column in columns] for n in range(students)}
    free, planted = chance.sample(sorted(answers), students), {}
    for kind, size in [("whole", 2)] * 6 + [("partial", 2)] * 12 + [("ring", 3), ("ring", 5)]:
        source, *copiers = members = [free.pop() for _ in range(size)]
        for at in chance.sample(range(len(tasks)), len(tasks) if kind == "whole" else taken):
            for copier in copiers:
                answers[copier][at] = disguised(answers[source][at], chance, hard)
        planted |= dict.fromkeys(combinations(sorted(members), 2), kind)
    return answers, planted


def ours(answers: dict[str, list[str]], tasks: list[Task], floor: float | None) -> list[Ids]:
    works = [
        Work(who, tuple(Answer(f"q{n}", (Part(n + 1, "code", t),)) for n, t in enumerate(texts)))
        for who, texts in answers.items()
    ]
    starter = [Part(n + 1, "code", task.stub) for n, task in enumerate(tasks)]
    return [(pair.a, pair.b) for pair in compare(works, starter, limit=100, floor=floor)]


def copydetect(answers: dict[str, list[str]], python: Path) -> list[Ids]:
    """With its default thresholds, by the mean of the two files' shares."""
    with TemporaryDirectory() as folder:
        for student, texts in answers.items():
            Path(folder, f"{student}.py").write_text("\n\n".join(texts))
        done = subprocess.run([python, "-c", COPYDETECT, folder], capture_output=True, check=True)
    return [(a, b) for a, b in json.loads(done.stdout)]


def on_top(ranked: list[Ids], planted: dict[Ids, str]) -> Counter[str]:
    """The planted pairs that rank above every honest pair but a handful."""
    found = Counter[str]()
    for pair in ranked:
        found[planted.get(pair, "honest")] += 1
        if found["honest"] > HANDFUL:
            break
    del found["honest"]
    return found


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seeds", default="100-109", help="First and last. Those below 100 are for tuning.")
@click.option("--students", default=150)
@click.option("--questions", default=8, help="The folders take turns to fill them.")
@click.option("--taken", default=3, help="How many questions a partial copy takes.")
@click.option("--hard", is_flag=True, help="Add real edits and syntax errors to the disguises.")
@click.option("--copydetect", "peer", type=click.Path(path_type=Path), help="A Python that has it.")
def copies(
    folders: tuple[Path, ...],
    seeds: str,
    students: int,
    questions: int,
    taken: int,
    hard: bool,
    peer: Path | None,
) -> None:
    read = [read_task(folder) for folder in folders]
    click.echo(f"programs kept: {[len(task.programs) for task in read]}")
    tasks = [read[number % len(read)] for number in range(questions)]
    first, last = map(int, seeds.split("-"))
    every, listed = Counter[str](), Counter[bool]()
    found = {name: Counter[str]() for name in ("autograder", "copydetect")[: 1 + bool(peer)]}
    for seed in range(first, last + 1):
        answers, planted = planted_class(tasks, students, taken, hard, seed)
        every.update(planted.values())
        found["autograder"] += on_top(ours(answers, tasks, floor=0), planted)
        listed.update(pair in planted for pair in ours(answers, tasks, floor=None))
        if peer:
            found["copydetect"] += on_top(copydetect(answers, peer), planted)
    for name, top in found.items():
        kinds = ", ".join(f"{kind} {top[kind]}/{count}" for kind, count in every.items())
        click.echo(f"{name}: {top.total() / every.total():.1%} on top ({kinds})")
    click.echo(f"listed by default: {listed[True]} planted and {listed[False]} honest pairs")


@main.command()
@click.option("--students", "sizes", multiple=True, default=(300, 3000))
@click.option("--assignment", default="lab")
def scale(sizes: tuple[int, ...], assignment: str) -> None:
    """Times the whole command on a synthetic class, which is graded first."""
    prepare()
    for size in sizes:
        with TemporaryDirectory() as temporary:
            root = Path(temporary)
            shutil.copy(COURSE / "otter_config.json", root)
            for part in ("assignments", "solutions"):
                shutil.copytree(COURSE / part, root / part)
            notebooks = make_class(assignment, size - 1, seed=1)
            folder = write_class(root / "class", [*notebooks, notebooks[0]])
            seconds(tool("autograder"), "grade", assignment, folder, cwd=root)
            timing = watched(tool("autograder"), "similarity", assignment, cwd=root)
            rows = (root / "grading" / assignment / "similarity.csv").read_text().splitlines()
            click.echo(
                f"{size} students: {timing.seconds:.1f} s, {timing.coordinator_mb:.0f} MB, "
                f"{len(rows) - 1} pairs listed, first {rows[1:2]}"
            )


if __name__ == "__main__":
    main()
