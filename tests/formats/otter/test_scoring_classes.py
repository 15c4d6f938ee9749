"""results.json from the copies of otter's classes, against that from otter's own."""

import subprocess
import sys

WRITE_RESULTS = """
import sys
from autograder.formats.otter.gradescope_results import results_json
from autograder.model.records import *

checks = CheckResult("a", "A", 1, "passed"), CheckResult("b", "B", 2, "failed", hidden=True)
run = Run(Status.GRADED, (QuestionResult("q", checks),))
for config in ({}, {"points_possible": 10, "show_hidden": True}, {"score_threshold": 0.3}):
    assignment = Assignment("hw", "Homework", (Question("q", "Q", 3),), config)
    print(results_json(assignment, run, {}, "Hello", scores={"q": 1}, total=None, penalty=None))
print(sorted({"otter", "pandas", "nbformat", "IPython"} & sys.modules.keys()))
"""


def printed(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()


def test_results_are_otters_own_though_otter_is_not_imported():
    *by_copies, imported = printed(WRITE_RESULTS)
    *by_otter, _ = printed("import otter" + WRITE_RESULTS)
    assert by_copies == by_otter
    assert '"score": 3.33' in by_copies[1]
    assert imported == "[]"
