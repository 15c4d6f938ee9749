"""What the commands say on machines that have, or lack, what the sandbox needs."""

import subprocess
import sys

from tests.tiny import autograder, needs_landlock

ELSEWHERE = """
import sys, click, filelock, psutil, urllib.request, openpyxl, zoneinfo, sysconfig
sysconfig.get_config_vars()
sys.platform = "darwin"
sys.modules.update(dict.fromkeys(["landlockpy", "pyseccomp", "resource", "fcntl"]))
from autograder.cli import main
main()
"""


@needs_landlock
def test_doctor_tries_each_protection(tmp_path):
    done = autograder(tmp_path, "doctor")
    assert done.returncode == 0
    assert done.stdout.count("a notebook was stopped") == 5


def test_off_linux_grade_explains_the_choices(tiny_course):
    arguments = [sys.executable, "-c", ELSEWHERE, "grade", "tiny", "."]
    done = subprocess.run(arguments, cwd=tiny_course, capture_output=True, text=True)
    assert (done.returncode, "WSL 2" in done.stderr) == (2, True), done.stderr
    assert "build" not in done.stderr  # it runs notebooks too


def test_help_imports_nothing_heavy():
    arguments = [sys.executable, "-X", "importtime", "-m", "autograder", "--help"]
    imported = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.split()
    assert not {"otter", "numpy", "pytest", "flask"}.intersection(imported)
