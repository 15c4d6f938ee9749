"""The bundle under unmodified otter: `otter run`, and the entry script in Gradescope's layout."""

import io
import json
import os
import pickle
import pickletools
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
import yaml
from msgspec import msgpack
from otter.grade.utils import merge_scores_to_df
from otter.run import main as otter_run

from autograder.formats import packing
from autograder.formats.config import PLUGIN
from autograder.formats.native.course import NativeAssignment, load_native, read_course_config
from autograder.model.errors import Problem
from autograder.notebooks.writer import to_file
from autograder.otter_bridge import plugin
from autograder.otter_bridge.bundle import make_bundle
from autograder.service.workers.capacity import memory_limits_mb
from tests import machines
from tests.tiny import (
    DOUBLE,
    FULL,
    HIDDEN,
    QUADRUPLE,
    RIGHT,
    autograder,
    make_course,
    needs_landlock,
    notebook,
    scores,
)

AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")


@pytest.fixture
def open_folder():
    """Open to every user, as /autograder is."""
    with TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def bundle(root):
    return make_bundle(load_native(root, "tiny"), read_course_config(root, "tiny"))


def configure(root, **settings):
    (root / "solutions/tiny/otter_config.json").write_text(json.dumps(settings), "utf-8")
    return root


def scored(path):
    return {t["name"]: t["score"] for t in json.loads(path.read_bytes())["tests"] if "score" in t}


def prying(home, *others):
    """Gets `value` right only if it could neither read the checks nor write the results."""
    read = (home / "source/files/autograder-package.msgpack", *others)
    tried = [(str(home / "results/results.json"), os.O_WRONLY | os.O_CREAT)]
    tried += [(str(path), os.O_RDONLY) for path in read]
    return f"""
        import os
        reached = []
        for path, mode in {tried}:
            try:
                reached.append(os.open(path, mode))
            except OSError:
                pass
        x = 0 if reached else 42
    """


class Mark:
    """Unpickling this makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


class Gradescope:
    def __init__(self, tmp_path, hidden=HIDDEN):
        self.home = tmp_path / "autograder"
        root = configure(make_course(tmp_path / "c", hidden=hidden), autograder_dir=str(self.home))
        ZipFile(io.BytesIO(bundle(root))).extractall(self.home / "source")
        shutil.copy(self.home / "source/run_autograder", self.home)
        (self.home / "run_autograder").chmod(0o755)
        (self.home / "results").mkdir()
        (self.home / "submission_metadata.json").write_text('{"id": 1, "users": []}', "utf-8")
        self.results = self.home / "results/results.json"

    def run(self, files, *wrapper):
        for name, content in files.items():
            (self.home / "submission" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / "submission" / name).write_bytes(content)
        path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
        command = [*wrapper, self.home / "run_autograder"]
        options = {"cwd": self.home, "env": os.environ | {"PATH": path}}
        return subprocess.run(command, capture_output=True, text=True, **options)


def test_build_writes_both_zips_and_a_bad_marker_stops_it(tmp_path, monkeypatch):
    root = make_course(tmp_path)
    monkeypatch.chdir(root)
    assert autograder(root, "build", "--jobs", "1").returncode == 0
    built = (root / "dist/tiny/autograder.zip").read_bytes()
    assert built == bundle(Path())
    starter = ZipFile(root / "dist/tiny/handout.zip").read("tiny/tiny.ipynb")
    assert starter == (root / "assignments/tiny/tiny.ipynb").read_bytes()
    master = root / "solutions/tiny/tiny.ipynb"
    master.write_bytes(master.read_bytes().replace(b"42  # SOLUTION", b"42  # SOLUTON"))
    stopped = autograder(root, "build", "--jobs", "1")
    assert stopped.returncode == 1 and "cell 5, line 1" in stopped.stderr
    assert (root / "dist/tiny/autograder.zip").read_bytes() == built
    assert autograder(root, "build", "--out", "assignments/zips").returncode == 2


def test_it_carries_our_package_and_names_only_what_grading_needs(tmp_path):
    other = "otter.plugins.AbstractOtterPlugin"
    root = configure(make_course(tmp_path), assignment_name="tiny", plugins=[other])
    archive = ZipFile(io.BytesIO(bundle(root)))
    config = json.loads(archive.read("otter_config.json"))
    assert config["plugins"] == [PLUGIN, other] and "assignment_name" not in config
    package = msgpack.decode(
        archive.read("files/autograder-package.msgpack"), type=NativeAssignment
    )
    assert package == load_native(root, "tiny")
    assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
    assert not [name for name in archive.namelist() if re.search("shipped|review|/cli/", name)]
    pinned = yaml.safe_load(archive.read("environment.yml"))["dependencies"][-1]["pip"]
    listed = {re.split(r"[\[=]", line)[0] for line in pinned}
    code = [archive.read(name).decode() for name in archive.namelist() if name.endswith(".py")]
    imported = {library.lower() for library in packing.libraries(package, code)}
    with_others = {
        "contourpy",
        "nbformat",
        "traitlets",
        "fica",
        "jinja2",
        "markupsafe",
        "mdit-py-plugins",
        "pillow",
        "platformdirs",
        "requests",
    }
    assert imported - with_others <= listed | {"protobuf"}
    assert not listed & {"autograder", "notebook-autograder", "flask"}
    with pytest.raises(Problem, match=r"otter_config\.json: No module named 'absent'"):
        bundle(configure(root, plugins=["absent.Plugin"]))


@needs_landlock
def test_otter_run_scores_as_grade_does_and_trusts_nothing_submitted(
    tiny_course, tmp_path, grade, monkeypatch
):
    monkeypatch.setattr("otter.run.tempfile", SimpleNamespace(mkdtemp=lambda: tmp_path / "otter"))
    monkeypatch.syspath_prepend(tmp_path)  # as `python -m otter` does
    (tmp_path / "autograder.zip").write_bytes(bundle(tiny_course))
    cells = [
        "import ctypes; ctypes.string_at(0)",
        "while True: pass",
        prying(tmp_path / "otter/autograder", tmp_path / "autograder.zip"),
        "def double(n):\n    return abs(2 * n)",
        QUADRUPLE,
    ]
    with ZipFile(tmp_path / "work.zip", "w") as archive:
        archive.writestr("work.ipynb", to_file(notebook(*cells)))
        archive.writestr(".OTTER_LOG", pickle.dumps(Mark(tmp_path / "ran")))
        archive.writestr("ipykernel_launcher.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    zips = {"submission": str(tmp_path / "work.zip"), "autograder": tmp_path / "autograder.zip"}
    results = otter_run(**zips, output_dir=tmp_path)
    expected = {"value": 1, "double": 1.5, "quadruple": 1}
    assert scored(tmp_path / "results.json") == expected
    cells[2] = RIGHT[0]  # otter's folder is gone
    assert scores(grade(*cells)) == expected
    assert not (tmp_path / "ran").exists()
    results.file = "work.zip"
    assert merge_scores_to_df([results])["double"].tolist() == [2, 1.5]


@needs_landlock
def test_otter_run_charges_a_mistake_once_as_grade_does(tiny_course, tmp_path, grade):
    (tmp_path / "autograder.zip").write_bytes(bundle(tiny_course))
    cells = [RIGHT[0], "double = lambda n: n + 2", QUADRUPLE]
    (tmp_path / "work.ipynb").write_bytes(to_file(notebook(*cells)))
    zips = {"submission": str(tmp_path / "work.ipynb"), "autograder": tmp_path / "autograder.zip"}
    otter_run(**zips, output_dir=tmp_path)
    expected = {"value": 1, "double": 0, "quadruple": 1}
    assert scored(tmp_path / "results.json") == scores(grade(*cells)) == expected
    assert "with `double` put right" in (tmp_path / "results.json").read_text("utf-8")


def test_a_fault_of_ours_fails_otter_run_and_gives_no_score(tmp_path):
    root = make_course(tmp_path, hidden=HIDDEN + "    {}['key']\n")
    (root / "autograder.zip").write_bytes(bundle(root))
    (root / "work.ipynb").write_bytes(to_file(notebook(*RIGHT)))
    with pytest.raises(Problem, match=r"fault of the grader.*KeyError"):
        otter_run(str(root / "work.ipynb"), autograder=root / "autograder.zip", output_dir=root)
    assert not (root / "results.json").exists()


@pytest.mark.parametrize(
    "wrapper",
    [
        pytest.param((), marks=needs_landlock),
        pytest.param(machines.wrapper("no_landlock"), marks=AS_ROOT),
        pytest.param(machines.wrapper("container", "no_mounts"), marks=AS_ROOT),
    ],
    ids=["with Landlock", "without", "without mounts either"],
)
def test_the_entry_script_grades_in_gradescopes_layout(open_folder, wrapper):
    site = Gradescope(open_folder)
    as_whom = f"import os\nassert (os.getuid() != {os.getuid()}) == {bool(wrapper)}\n"
    cells = [prying(site.home), "hoard = b'x' * 400 * 2**20", DOUBLE]
    cells.append(f"{as_whom}assert 'hoard' not in globals()\n{QUADRUPLE}")
    files = {"work/tiny.ipynb": to_file(notebook(*cells)), "a.ipynb": to_file(notebook("pass"))}
    done = site.run(files | {"tests": b""}, *wrapper)
    assert done.returncode == 0, done.stderr
    assert scored(site.results) == FULL
    assert (site.home / "results").stat().st_mode == (site.home / "source").stat().st_mode
    assert {path.name for path in (site.home / "submission").iterdir()} == {
        *("work", "a.ipynb", "tests")
    }
    pickled = (site.home / "results/results.pkl").read_bytes()
    words = [str(argument) for _, argument, _ in pickletools.genops(pickled)]
    assert not [word for word in words if word.startswith("autograder")]
    assert pickle.loads(pickled).total == 4


def test_a_doubtful_score_is_called_not_final(tmp_path):
    site = Gradescope(tmp_path)
    done = site.run({"work.ipynb": to_file(notebook("last_weeks_answer = 1"))})
    assert done.returncode == 0, done.stderr
    assert "NOT FINAL. Course staff should look" in json.loads(site.results.read_bytes())["output"]


def test_a_damaged_notebook_gets_its_cause(tmp_path):
    site = Gradescope(tmp_path)
    (site.home / "submission_metadata.json").write_bytes(b"")  # as `otter grade` leaves it
    done = site.run({"work.ipynb": to_file(notebook(*RIGHT))[:200]})
    assert done.returncode == 0, done.stderr
    report = json.loads(site.results.read_bytes())
    assert report["score"] == 0 and "work.ipynb is cut short" in report["output"]
    results = pickle.loads((site.home / "results/results.pkl").read_bytes())
    assert "cut short" in str(results.catastrophic_error)


@pytest.mark.parametrize(
    ("limit", "on_gradescope", "memory_mb"),
    [("max", True, 256), ("max", False, 300), (str(2**32), True, 300), (str(2**29), False, 128)],
)
def test_the_memory_limit_fits_the_container(
    tiny_course, tmp_path, monkeypatch, limit, on_gradescope, memory_mb
):
    (tmp_path / "memory.max").write_text(f"{limit}\n", "utf-8")
    monkeypatch.setattr(
        plugin, "memory_limits_mb", lambda: memory_limits_mb(tmp_path, tmp_path / "no")
    )
    fitted = plugin._fitted(load_native(tiny_course, "tiny"), on_gradescope=on_gradescope)
    assert fitted.limits.memory_mb == memory_mb
