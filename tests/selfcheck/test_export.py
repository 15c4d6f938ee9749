import os
import re
import shutil
import sys
import time
from pathlib import Path
from zipfile import ZipFile

import pytest

from autograder.model.errors import Problem
from autograder.model.records import Cell
from autograder.selfcheck import notebook as grader_module
from autograder.selfcheck.dry_run_findings import Findings
from tests.tiny import DOUBLE, PUBLIC, QUADRUPLE, RIGHT, VALUE, autograder, grades

WRITTEN = Cell("markdown", "### Why double?\n\nIt makes more.")
WRONG = "def double(n):\n    return n"
CHECK = 'grader.check("double")'
PASSES, FAILS = "1 of 1 questions pass", "0 of 1 questions pass"


@pytest.fixture
def untried(monkeypatch):
    """For what is decided before the notebook is run."""
    monkeypatch.setattr(grader_module, "findings_of", lambda *_: Findings())


def exported(kernel, *args, **options):
    return repr(kernel.grader.export(*args, **options))


def test_a_wrong_try_below_the_right_one_is_shown_and_can_be_cleared(kernel):
    kernel.run(WRONG, *RIGHT, CHECK)
    kernel.save(*RIGHT, WRONG, CHECK, WRITTEN)
    said = exported(kernel)
    assert FAILS in said and "`double` differs from what you last saw (1 of 1" in said
    assert "defined 2 times" in said and "double(n=3)" in said and "Hand in" not in said
    kernel.save(*RIGHT, CHECK, WRITTEN)
    said = exported(kernel)
    assert said.startswith("Hand in") and PASSES in said and "Warning" not in said


def test_a_fix_under_the_check_counts(kernel):
    kernel.run(WRONG, CHECK)
    kernel.save(VALUE, WRONG, CHECK, DOUBLE, QUADRUPLE, WRITTEN)
    said = exported(kernel)
    assert PASSES in said and "Note: `double` differs" in said


def test_what_only_the_kernel_holds_does_not_count(kernel):
    cells = ("x = 21 * two", "def double(n):\n    return two * n", QUADRUPLE)
    kernel.run("two = 2", *cells, CHECK)
    kernel.save(*cells, WRITTEN)
    said = exported(kernel)
    assert FAILS in said and "the cell with `x = 21 * two` raised `NameError" in said


def test_blank_answers_are_named_without_the_errors_that_follow(kernel):
    blank = 'def quadruple(n):\n    """Four times n."""\n    ...'
    kernel.save("x = ...", "y = x + 1", "print(y)", DOUBLE.replace("\n", "\n    ...\n"), blank)
    said = exported(kernel)
    assert "No answer to `value`, `quadruple` yet: `quadruple`, `x` are still `...`" in said
    assert "no written answer to `tiny_why`" in said and "raised" not in said and PASSES in said


def test_it_outlasts_cells_that_crash_hang_ask_or_export(kernel):
    stubborn = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: pass"
    bad = ("import os; os._exit(3)", stubborn, "import time\ntime.sleep(99)", "input()", "exit()")
    kernel.save(*bad, "grader.export()", *RIGHT, WRITTEN)
    said = exported(kernel)
    assert PASSES in said and "`import os; os._exit(3)` made Python exit" in said
    assert "`import signal` did not finish within 3 seconds" in said
    assert "`time.sleep(99)` did not finish within 3 seconds" in said


@pytest.mark.parametrize(
    ("body", "told"),
    [("while True: pass", "did not finish within 2"), ("__import__('os')._exit(1)", "made Python")],
)
def test_it_outlasts_an_answer_that_hangs_or_crashes(kernel, body, told):
    kernel.save(VALUE, f"def double(n):\n    {body}", CHECK, QUADRUPLE, WRITTEN)
    said = exported(kernel)
    assert FAILS in said and f"`double` {told}" in said


def test_it_neither_sees_nor_changes_the_students_folder(kernel):
    mine = kernel.folder / "mine.txt"
    mine.write_text("2", "utf-8")
    kernel.save(
        "import os\nopen('made.txt', 'w').close()\nos.remove('data/numbers.csv')",
        f"os.remove({str(mine)!r})",
        f"open({str(mine)!r}, 'w').close()",
        f"!rm {mine}",
        "two = int(open('mi' + 'ne.txt').read())",
        f"two = int(open({str(mine)!r}).read())",
        "def double(n):\n    return two * n",
    )

    def contents():
        return {path: path.read_bytes() for path in kernel.folder.rglob("*") if path.is_file()}

    before = contents()
    assert FAILS in exported(kernel)
    (kernel.folder / "tiny-submission.zip").unlink()
    assert contents() == before


def test_what_the_notebook_needs_is_packed_and_grading_agrees(kernel, tmp_path):
    for name, text in {
        "lib/deep.py": "ONE = int(open('one.txt').read())",
        "one.txt": "1",
        "part_1.csv": "1",
        "diary.txt": "private",
    }.items():
        (kernel.folder / name).parent.mkdir(exist_ok=True)
        (kernel.folder / name).write_text(text, "utf-8")
    # It holds more of the answers than the notebook that runs it.
    kernel.save("from lib.deep import ONE", "x = 0", WRONG, QUADRUPLE, name="helpers.ipynb")
    two = "i = 1\ntwo = ONE + int(open(f'part_{i}.csv').read())\nopen('data/numbers.csv').close()"
    kernel.save("%run helpers.ipynb", two, VALUE, "double = lambda n: two * n", WRITTEN)
    said = exported(kernel, "tiny.ipynb")
    assert PASSES in said and "Warning" not in said
    packed = ["helpers.ipynb", "lib/deep.py", "one.txt", "part_1.csv", "__notebook__"]
    assert kernel.zipped() == ["tiny.ipynb", *packed]
    autograder(tmp_path, "grade", "tiny", kernel.folder / "tiny-submission.zip", "--out", "out")
    assert [row["auto"] for row in grades(tmp_path / "out").values()] == ["4"]


def test_named_files_and_imported_modules_are_packed(kernel, monkeypatch, untried):
    monkeypatch.syspath_prepend(kernel.folder)
    (kernel.folder / "my_helper.py").write_text("TWO = 2", "utf-8")
    kernel.save(*RIGHT, name="other.ipynb")
    kernel.run("__import__('my' + '_helper')")
    kernel.grader.export("tiny", files=["data", "other.ipynb"], pdf=False)
    del sys.modules["my_helper"]
    assert kernel.zipped()[:4] == ["tiny.ipynb", "data/numbers.csv", "my_helper.py", "other.ipynb"]


def test_unsaved_work_is_mentioned_and_saving_always_clears_that(kernel, untried):
    kernel.run(*RIGHT)
    assert "untouched starter" in exported(kernel)
    kernel.save(*RIGHT, WRITTEN)
    kernel.run(f"# A comment\n{DOUBLE}  # and another")
    assert exported(kernel).count("\n") == 1
    kernel.run("scratch = double(4)")
    assert "Note: The zip lacks code" in exported(kernel)
    kernel.run("def double(n):\n    return n + n")
    assert "last ran for `double`, `quadruple`." in exported(kernel)
    kernel.save(VALUE, "def double(m):\n    return m + m  # edited, not run", QUADRUPLE, WRITTEN)
    os.utime(kernel.folder / "tiny.ipynb", (0, time.time() - 600))  # a server's clock is behind
    assert exported(kernel).count("\n") == 1


def test_other_libraries_and_edited_course_files_are_mentioned(kernel, untried):
    kernel.save("import os, numpy, sklearn.svm, PIL\nfrom google.colab import drive", WRITTEN)
    assert "Warning" not in exported(kernel)
    (kernel.folder / "data/numbers.csv").write_text("4", "utf-8")
    kernel.save("%%time\nfrom tqdm import tqdm", WRITTEN)
    said = exported(kernel)
    assert "imports `tqdm`, which the grader may not have" in said
    assert "You have changed `data/numbers.csv`" in said


def duplicate(kernel):
    copy = shutil.copyfile(kernel.folder / "tiny.ipynb", kernel.folder / "tiny-Copy1.ipynb")
    os.utime(copy, (time.time(),) * 2)


@pytest.mark.parametrize("clue", ["absolute", "relative", "vscode"])
def test_after_duplicate_the_original_is_exported(start, untried, clue):
    path = str(Path.cwd() / "tiny.ipynb")
    names = {"__vsc_ipynb_file__": path} if clue == "vscode" else {}
    kernel = start({"absolute": path, "relative": "course/tiny.ipynb"}.get(clue, ""), **names)
    kernel.run(WRONG)
    kernel.save(WRONG)
    duplicate(kernel)
    kernel.grader.export()
    assert kernel.zipped() == ["tiny.ipynb"]
    kernel.save(DOUBLE)  # so the copy is more like what was run
    kernel.grader.export()
    assert kernel.zipped() == ["tiny.ipynb"]


def test_after_rename_the_renamed_notebook_is_exported(start, untried):
    kernel = start("tiny.ipynb")
    kernel.run(*RIGHT)
    kernel.save(*RIGHT)
    duplicate(kernel)
    (kernel.folder / "tiny.ipynb").rename(kernel.folder / "mine.ipynb")
    kernel.save(*RIGHT, WRITTEN, name="mine.ipynb")
    kernel.grader.export()
    assert kernel.zipped() == ["mine.ipynb"]


def test_after_save_as_it_follows_the_work_or_asks(start, untried):
    kernel = start("tiny.ipynb")
    kernel.run(VALUE)
    kernel.save(VALUE)
    kernel.save(VALUE, WRITTEN, name="final.ipynb")
    with pytest.raises(Problem, match=r'(?s)not clear.*export\("final.ipynb"\).*"tiny.ipynb"'):
        kernel.grader.export()
    kernel.run(DOUBLE)
    kernel.save(VALUE, DOUBLE, WRITTEN, name="final.ipynb")
    kernel.grader.export()
    assert kernel.zipped() == ["final.ipynb"]


def test_pictures_in_a_written_answer_are_packed(kernel, untried):
    for name in ("my sketch.png", "b.jpg", "unused.png"):
        (kernel.folder / name).write_bytes(b"picture")
    kernel.save(Cell("markdown", '![](./my%20sketch.png "A title") <img src="b.jpg">'))
    kernel.grader.export()
    assert kernel.zipped() == ["tiny.ipynb", "b.jpg", "my sketch.png"]


def test_it_passes_over_what_grading_passes_over(kernel):
    data = kernel.folder / "data/numbers.csv"
    opening = f"%cd /content/drive/MyDrive\ntwo = int(open({str(data)!r}).read()[2])"
    double = "def double(n):\n    return two * n"
    kernel.save(opening, VALUE, double, QUADRUPLE, WRITTEN)
    said = exported(kernel)
    assert PASSES in said and "passed over" in said and "Warning" not in said
    kernel.save(opening, "x = int(open('/home/me/x.txt').read())", double, QUADRUPLE, WRITTEN)
    assert "cannot reach /home/me/x.txt. An answer depends on that" in exported(kernel)


def graded(kernel, root):
    autograder(root, "grade", "tiny", kernel.folder / "tiny-submission.zip", "--out", "out")
    return [row["auto"] for row in grades(root / "out").values()]


def test_sets_have_the_order_that_they_have_in_grading(kernel):
    factor = "import sys\ntwo = 2 + sys.flags.hash_randomization"
    kernel.save(factor, "def double(n):\n    return two * n")
    assert PASSES in exported(kernel)


def test_the_students_environment_variables_are_not_there(kernel, monkeypatch):
    monkeypatch.setenv("MY_FACTOR", "2")
    kernel.save("import os", "def double(n):\n    return int(os.environ['MY_FACTOR']) * n")
    assert FAILS in exported(kernel)


@pytest.mark.parametrize("name", ["run 12:00.txt", "in/.two"])
def test_a_file_that_grading_sets_aside_is_not_there(kernel, tmp_path, name):
    (kernel.folder / "in").mkdir()
    with ZipFile(kernel.folder / name, "w") as archive:
        archive.writestr("load.py", "")
    kernel.save(VALUE, f"def double(n):\n    open({name!r}).close()\n    return 2 * n")
    said = exported(kernel, files=[name])
    assert FAILS in said and f"will not find `{name}`" in said
    (kernel.folder / name).unlink()  # or it would be one of the course's files
    assert graded(kernel, tmp_path) == ["1"]


def test_a_data_zip_that_holds_code_is_there_as_in_grading(kernel, tmp_path):
    with ZipFile(kernel.folder / "set.zip", "w") as archive:
        archive.writestr("load.py", "")
    kernel.save(VALUE, "def double(n):\n    open('set.zip').close()\n    return 2 * n")
    said = exported(kernel)
    assert FAILS not in said and "will not find" not in said
    (kernel.folder / "set.zip").unlink()
    assert graded(kernel, tmp_path) == ["3"]


def test_a_backup_in_a_packed_zip_is_not_graded(kernel, tmp_path, untried):
    kernel.save(*RIGHT)
    with ZipFile(kernel.folder / "backup.zip", "w") as archive:
        archive.write(kernel.folder / "tiny.ipynb", "tiny.ipynb")
    kernel.save(VALUE)
    exported(kernel, files=["backup.zip"])
    (kernel.folder / "backup.zip").unlink()
    assert graded(kernel, tmp_path) == ["1"]


def test_the_students_own_test_file_is_not_run(kernel):
    (kernel.folder / "test_mine.py").write_text("open('ran', 'w').close()\n1 / 0", "utf-8")
    kernel.run(*RIGHT)
    kernel.save(*RIGHT, WRITTEN)
    assert PASSES in repr(kernel.grader.check_all()) and PASSES in exported(kernel)
    assert not (kernel.folder / "ran").exists()


def test_an_edited_or_deleted_check_is_mentioned(kernel, untried):
    kernel.save(*RIGHT, WRITTEN)
    kernel.set_checks("")
    assert "You have changed `test_tiny.py`" in exported(kernel)
    (kernel.folder / "test_tiny.py").unlink()
    assert "You have changed `test_tiny.py`" in exported(kernel)


def test_a_check_leaves_objects_models_and_defaults_as_they_were(kernel):
    kernel.run(
        """
        from sklearn.linear_model import LinearRegression
        UNSET = object()
        class Log:
            def __init__(self):
                self.calls, self.last = [], UNSET
            def add(self, n):
                assert self.last is UNSET
                self.calls.append(n)
                self.last = n
        log, model = Log(), LinearRegression()
        add = log.add
        def double(n, seen=[]):
            seen.append(n)
            add(n)
            model.fit([[0], [1]], [0, 2])
            return 2 * log.last
        """
    )
    assert PASSES in repr(kernel.grader.check_all())
    assert vars(kernel.names["log"]) == {"calls": [], "last": kernel.names["UNSET"]}
    assert not hasattr(kernel.names["model"], "coef_")
    assert kernel.names["double"].__defaults__ == ([],)


def test_a_public_check_draws_the_same_inputs_in_grading(kernel, tmp_path):
    kernel.set_checks(PUBLIC.replace("(nb)", "(nb, rng)").replace("(3)", "(rng.integers(10**9))"))
    kernel.run("def double(n):\n    return n")
    drawn = re.search(r"double\(n=np.int64\((\d+)\)\)", repr(kernel.grader.check("double")))[1]
    kernel.save(f"def double(n):\n    return 6 if n == {drawn} else 0")
    assert PASSES in exported(kernel)
    assert graded(kernel, tmp_path) == ["0.5"]


def test_the_same_work_gives_the_same_zip_at_any_time(kernel, untried, monkeypatch):
    kernel.save(*RIGHT, WRITTEN)
    made = set()
    for now in (1.8e9, 1.9e9):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        exported(kernel)
        made.add(next(Path.cwd().glob("*-submission.zip")).read_bytes())
    assert len(made) == 1
