import os
import random
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

from autograder.formats.native.starter import refresh_starter
from autograder.model.errors import Problem
from autograder.model.records import Cell
from autograder.notebooks.writer import to_file
from tests.tiny import DOUBLE, PUBLIC, RIGHT, notebook


def test_a_failure_reads_as_in_grading(kernel, grade):
    wrong = "def double(n):\n    return -2 * n"
    kernel.run(wrong)
    graded = grade(wrong).questions[1].checks[0].failure
    report = kernel.grader.check("double")
    assert graded.hint
    for text in (graded.message, graded.hint, graded.example.call, "0 of 1 public check passed"):
        assert text in repr(report)
    assert "<code>double</code>" in report._repr_html_()


def test_passing_says_what_is_still_unchecked(kernel):
    kernel.run(*RIGHT)
    assert "1.5 of 2 points still unchecked" in repr(kernel.grader.check("double"))
    assert "value: no public checks" in repr(kernel.grader.check("value"))
    everything = kernel.grader.check_all()
    for text in (repr(everything), everything._repr_html_()):
        assert "4.5 of 5 points still unchecked: hidden checks decide 3.5 and staff mark 1" in text


def test_maths_is_left_for_mathjax_and_a_students_text_stays_text(kernel):
    kernel.set_checks(PUBLIC.replace("Doubles 3", "Gives $2 a_1 * b_1$"))
    kernel.run("def double(n):\n    raise ValueError('`<img src=x>')")
    html = kernel.grader.check("double")._repr_html_()
    assert r"\(2 a_1 * b_1\)" in html
    assert "<img" not in html and "&lt;img" in html


def test_a_check_leaves_the_kernel_as_it_was(kernel):
    kernel.run("""
        import os, random, numpy as np, matplotlib.pyplot as plt
        rng, calls, table, count = np.random.default_rng(1), [], np.zeros(2), 0
        def double(n, own=np.random.default_rng(2)):
            global count, fresh
            count, fresh = count + 1, 1
            calls.append(n)
            table[0] = rng.random() + own.random() + np.random.rand() + random.random()
            plt.plot([1, 2]); plt.figure(); plt.rcParams["font.size"] = 3; plt.close("all")
            os.chdir("..")
            return 2 * n + (count != 1)
    """)
    names, axes = kernel.names, pyplot.figure().gca()

    def state():
        generators = (names["rng"], *names["double"].__defaults__)
        return (
            {name: id(value) for name, value in names.items()},
            (list(names["calls"]), list(names["table"])),
            [generator.bit_generator.state for generator in generators],
            (random.getstate(), repr(np.random.get_state()), np.random.bit_generator.randbits),
            (pyplot.get_fignums(), len(axes.lines), pyplot.rcParams["font.size"]),
            (Path.cwd(), list(sys.path), dict(os.environ), "test_tiny" in sys.modules),
        )

    before = state()
    assert "1 of 1" in repr(kernel.grader.check("double"))
    modules = set(sys.modules)
    assert "1 of 1" in repr(kernel.grader.check("double"))
    assert state() == before and set(sys.modules) == modules
    pyplot.close("all")


def test_it_survives_an_interrupt(kernel):
    kernel.run(f"""
        import signal
        def double(n):
            global spoilt
            spoilt = True
            signal.raise_signal({int(signal.SIGINT)})
    """)
    stdout = sys.stdout
    with pytest.raises(KeyboardInterrupt, match="was interrupted"):
        kernel.grader.check("double")
    assert "spoilt" not in kernel.names and sys.stdout is stdout
    kernel.run(DOUBLE)
    assert "1 of 1" in repr(kernel.grader.check("double"))


def test_a_broken_check_is_not_the_students_fault(kernel):
    kernel.set_checks(PUBLIC + "    {}['key']\n")
    kernel.run(DOUBLE)
    assert "The check itself broke" in repr(kernel.grader.check("double"))
    kernel.set_checks("import not_installed_here")
    with pytest.raises(Problem, match=r"(?s)says nothing about your answer.*not_installed_here"):
        kernel.grader.check("double")


def test_a_combined_assignment_finds_its_parts_beside_it(kernel, tmp_path, monkeypatch):
    (tmp_path / "solutions/all").mkdir()
    master = to_file(notebook(Cell("raw", "# INCLUDE tiny")))
    (tmp_path / "solutions/all/all.ipynb").write_bytes(master)
    refresh_starter(tmp_path, "all")
    monkeypatch.chdir(tmp_path / "assignments/all")
    kernel.run(DOUBLE, 'report = Notebook("all").check("double")')
    assert "1 of 1" in repr(kernel.names["report"])


def test_wrong_calls_say_what_to_do(kernel):
    with pytest.raises(Problem, match="Use: value, double"):
        kernel.grader.check("doubel")
    with pytest.raises(Problem, match="Open the notebook in the folder"):
        kernel.run('Notebook("other")')
    with pytest.raises(Problem, match=r"absent\.csv is not in"):
        kernel.grader.export(files=["absent.csv"])
    (kernel.folder / "tiny.ipynb").unlink()
    with pytest.raises(Problem, match="no saved notebook"):
        kernel.grader.export()
