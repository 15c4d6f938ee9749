"""Times every command but a plain batch, on small and large inputs."""

import argparse
import base64
import json
import random
import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from autograder.authoring.synthetic import solved
from autograder.formats.native.course import load_native
from autograder.notebooks.writer import to_file
from benchmarks import peers
from benchmarks.common import COURSE, MB, make_class, prepare, seconds, tool, watched, write_class

AUTOGRADER = tool("autograder")
SMALL = "linear_systems"
TIME_EACH_CHECK = """
import time
from autograder import Notebook
grader = Notebook("lab")
grader.check("solve_2x2")
def timed(question):
    began = time.perf_counter()
    grader.check(question)._repr_html_()
    return time.perf_counter() - began
print(sorted(map(timed, {questions})))
"""


def say(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def start_up(folder: Path) -> None:
    say("`--help`", f"{median(seconds(AUTOGRADER, '--help') for _ in range(5)):.2f} s")
    (notebook,) = make_class(SMALL, 1, seed=2)
    one = write_class(folder / "one", [notebook])
    ours = median(
        seconds(AUTOGRADER, "grade", SMALL, one, "--out", folder / str(i)) for i in range(3)
    )
    (bare,) = write_class(folder / "bare", [peers.without_our_checks(notebook)]).iterdir()
    otter_run = (peers.tool_of("otter"), "run", "-a", peers.otter_zip(folder / "otter"), bare)
    theirs = median(seconds(*otter_run, cwd=folder) for _ in range(3))
    say("One notebook from a cold start", f"{ours:.2f} s; `otter run` {theirs:.2f} s")


def workers(folder: Path) -> None:
    grade = (
        AUTOGRADER,
        "grade",
        "polyfit",
        write_class(folder / "in", make_class("polyfit", 200, 2)),
    )
    one, two = (seconds(*grade, "--jobs", n, "--out", folder / str(n), cores=n) for n in (1, 2))
    free = seconds(*grade, "--jobs", 1, "--out", folder / "free")
    say("200 of `polyfit`: two workers on two cores", f"{two:.1f} s")
    say("The same, one worker on one core", f"{one:.1f} s, or {one / two:.2f} times as long")
    say("The same, one worker with a core to spare", f"{free:.1f} s, or {free / two:.2f} times")


def scale(folder: Path) -> None:
    # Without its written question every total is final, so that all rows are exported.
    course = folder / "course"
    for part in ("assignments", "solutions"):
        shutil.copytree(COURSE / part / SMALL, course / part / SMALL)
    shutil.copy(COURSE / "otter_config.json", course)
    master = course / "solutions" / SMALL / f"{SMALL}.ipynb"
    notebook = nbformat.read(master, as_version=4)
    del notebook.cells[
        next(i for i, c in enumerate(notebook.cells) if "manual: true" in c.source) :
    ]
    nbformat.write(notebook, master)
    answers = master.with_name("answers.md")
    answers.write_text(answers.read_text("utf-8").partition(f"## {SMALL}_why")[0], "utf-8")
    for size in (300, 3000):
        handed_in = write_class(folder / f"in{size}", make_class(SMALL, size, seed=2))
        for number, path in enumerate(sorted(handed_in.iterdir()), start=10_000):
            path.rename(path.with_name(f"synthetic_{number}_{number}0_{SMALL}.ipynb"))
        grade = (AUTOGRADER, "grade", SMALL, handed_in, "--out", folder / str(size))
        timing = watched(*grade, cwd=course)
        each = f"{1000 * timing.seconds / size:.0f} ms each"
        say(f"{size:,} of `{SMALL}`", f"{each}; coordinator {timing.coordinator_mb:.0f} MB")
        say("The same again, unchanged", f"{seconds(*grade, cwd=course):.1f} s")
        export = (AUTOGRADER, "export", SMALL, "--format", "canvas", "--out", folder / str(size))
        say("`export` of them", f"{seconds(*export, '--to', folder / 'upload.csv'):.1f} s")


def outputs(folder: Path) -> None:
    notebooks = make_class(SMALL, 20, seed=2)
    light = write_class(folder / "light", notebooks)
    (folder / "heavy").mkdir()
    for number, notebook in enumerate(notebooks):
        content = json.loads(to_file(notebook))
        image = base64.b64encode(random.Random(number).randbytes(15 * MB)).decode()
        saved = {"output_type": "display_data", "metadata": {}, "data": {"image/png": image}}
        content["cells"][1]["outputs"] = [saved]
        (folder / "heavy" / f"{number}.ipynb").write_text(json.dumps(content), "utf-8")
    without, with_them = (
        seconds(AUTOGRADER, "grade", SMALL, each, "--out", folder / f"{each.name}-out")
        for each in (light, folder / "heavy")
    )
    say(
        "20 notebooks with 20 MB of saved outputs each",
        f"{with_them:.1f} s; {without:.1f} s without",
    )


def student(_folder: Path) -> None:
    package = load_native(COURSE, "lab")
    questions = [question.id for question in package.assignment.questions if not question.manual]
    cells = [c.source for c in peers.without_our_checks(solved(package)).cells if c.kind == "code"]
    cells.append(TIME_EACH_CHECK.format(questions=questions))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, resources={"metadata": {"path": COURSE / "assignments/lab"}}).execute()
    times = json.loads(notebook.cells[-1].outputs[-1].text)
    say("`grader.check` in `lab`, warm", f"median {median(times):.2f} s, slowest {times[-1]:.2f} s")


def verify(_folder: Path) -> None:
    proof, whole = seconds(AUTOGRADER, "verify", "--no-weak-checks"), seconds(AUTOGRADER, "verify")
    say("`verify --no-weak-checks` of the whole course", f"{proof:.0f} s")
    say("The search for weak checks, on top of that", f"{whole - proof:.0f} s")


def main() -> None:
    parts: dict[str, Callable[[Path], None]] = {
        part.__name__: part for part in (start_up, student, outputs, verify, workers, scale)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    chosen = parser.parse_args().parts
    prepare()
    print("\n| What | Measured |\n|---|---|")
    for name in chosen:
        with TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
