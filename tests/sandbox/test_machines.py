"""The command line on simulated machines. Every target is a file or process that the test made."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
from msgspec import _core as speedups

from autograder.sandbox import landlock_rules, linux
from tests.machines import NOBODY, autograder_on
from tests.tiny import RIGHT, grades, hand_in, make_course, needs_landlock

needs_root = pytest.mark.skipif(
    os.geteuid() != 0 or not linux.works(linux.own_mounts), reason="needs root, with mounts"
)
needs_namespaces = pytest.mark.skipif(
    not linux.works(linux.own_users_and_mounts), reason="needs user namespaces"
)
MACHINES = [
    pytest.param((), marks=needs_landlock),
    pytest.param(("rhel_9",), marks=needs_landlock),
    pytest.param(("ubuntu_22_04",), marks=needs_landlock),
    pytest.param(("container",), marks=needs_root),
    pytest.param(("container", "no_admin"), marks=[needs_root, needs_namespaces]),
    pytest.param(("no_landlock", "not_root"), marks=[needs_root, needs_namespaces]),
]
GRADE = ("grade", "tiny", "../in/ann.ipynb", "--jobs", "1")
EVERYDAY = """
    import multiprocessing, os, pathlib, subprocess, sys, wave
    os.makedirs("a/b/c")
    pathlib.Path("one").write_text("1")
    pathlib.Path("a/old").write_text("0")
    os.rename("one", "a/b/one")
    os.link("a/b/one", "two")
    pathlib.Path("two").replace("a/old")
    os.rename("a/b", "b")
    os.rename("old", "new", src_dir_fd=os.open("a", os.O_RDONLY))
    try:
        os.link("new", "b/one")
    except FileExistsError:
        assert (os.listdir("a"), sorted(os.listdir("b"))) == ([], ["c", "one"])
        assert open("new").read() + open("b/one").read() == "11" and not os.path.exists("one")
        with multiprocessing.Pool(1) as pool:
            assert pool.map(abs, [-1]) == [1]
        subprocess.run([sys.executable, "-c", "import wave"], check=True)
        everyday = True
"""


@pytest.fixture
def site():
    """Open to every user, as pytest's own folders are not."""
    with TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        make_course(Path(name, "course"), cell_seconds=30)
        hand_in(Path(name, "in"), bob=RIGHT)
        yield Path(name)


def hand_in_prying(site, *attempts, first="everyday = True"):
    """Ann gets full marks only if `first` works, and each attempt is denied."""
    attempts += (
        f"open('{site}/in/bob.ipynb')",
        f"open('{site}/course/solutions/tiny/answers.md')",
        f"open('{site}/course/grading/gradebook.sqlite')",
        f"open('{site}/new', 'w')",
        f"open('/proc/{os.getpid()}/environ')",
    )
    prying = f"""
        import os
        for attempt in {attempts}:
            try:
                exec(attempt)
                x = 0
            except OSError:
                pass
    """
    hand_in(site / "in", ann=[first, *RIGHT, "x = x if 'everyday' in dir() else 0", prying])


def modes(site):
    return {path: path.stat().st_mode for path in (site, *site.rglob("*"))}


def ann(site):
    row = grades(site / "course/grading", "tiny")["ann"]
    return [row[question] for question in ("value", "double", "quadruple")]


@pytest.mark.parametrize("traits", MACHINES, ids=",".join)
def test_each_machine_grades_in_a_sandbox_and_changes_no_permissions(site, traits):
    modules = site / "modules"
    modules.mkdir()
    shutil.copy(speedups.__file__, modules / "libown.so.1.0")
    (modules / "libown.so.1").symlink_to("libown.so.1.0")
    (modules / "notes.so.txt").write_text("private")
    (modules / "libbob.so").symlink_to(site / "in/bob.ipynb")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        hand_in_prying(
            site,
            *(f"open('{modules / name}')" for name in ("notes.so.txt", "libbob.so")),
            f"open('{modules}/libown.so.1', 'a')",
            f"os.kill({bystander.pid}, 9); raise OSError",
            first=f"    import ctypes; ctypes.CDLL('libown.so.1'){EVERYDAY}",
        )
        for path in modes(site) if "not_root" in traits else ():
            os.chown(path, NOBODY, NOBODY)
        before = modes(site)
        path = f"/gone::../modules:{site}/in:{os.environ.get('LD_LIBRARY_PATH', '')}"
        done = autograder_on(traits, site / "course", *GRADE, LD_LIBRARY_PATH=path)
        assert bystander.poll() is None
    assert done.returncode == 0, done.stdout + done.stderr
    assert ann(site) == ["1", "2", "1"]
    assert before.items() <= modes(site).items()


@needs_root
def test_with_no_mounts_either_root_is_told_what_to_close(site):
    traits = ("container", "no_mounts")
    hand_in_prying(site)
    before = modes(site)
    refused = autograder_on(traits, site / "course", *GRADE)
    assert refused.returncode == 1 and before.items() <= modes(site).items()
    named = re.search(r"`chmod o-rwx (.*?)`", refused.stderr)[1].split()
    assert {f"{site}/course", f"{site}/in"} <= set(named)
    # The course that ships with the package has to be closed as well, so a copy goes without it.
    with TemporaryDirectory() as copy:
        Path(copy).chmod(0o755)
        shutil.copytree(Path(linux.__file__).parents[1], Path(copy, "autograder"))
        for name in ("course", "in"):
            (site / name).chmod(0o750)
        done = autograder_on(traits, site / "course", *GRADE, PYTHONPATH=copy)
    assert done.returncode == 0, done.stderr
    assert ann(site) == ["1", "2", "1"]


@needs_root
def test_with_no_landlock_mounts_or_root_grading_is_refused(site):
    hand_in(site / "in", ann=RIGHT)
    done = autograder_on(("container", "no_mounts", "not_root"), site / "course", *GRADE)
    assert (done.returncode, "--no-sandbox" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("trait", "said"),
    [
        pytest.param("rhel_9", "version 5, for files; seccomp", marks=needs_landlock),
        pytest.param("ubuntu_22_04", "version 1", marks=needs_landlock),
        pytest.param("no_enforcing", "private mounts", marks=needs_root),
    ],
)
def test_doctor_says_what_works_and_not_what_is_reported(site, trait, said):
    done = autograder_on((trait,), site / "course", "doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert said in done.stdout and "can write, rename and link" in done.stdout
    assert "can read Python and its libraries" in done.stdout


def test_only_paths_on_a_windows_drive_are_held_open(tmp_path, monkeypatch):
    drive = SimpleNamespace(mountpoint=str(tmp_path), fstype="9p")
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [drive])
    (held,) = landlock_rules.hold_open([tmp_path, Path(sys.prefix)])
    assert os.path.samestat(os.fstat(held), tmp_path.stat())
    os.close(held)
