"""The terminal, index.html and `export` agree on which grades are final."""

from tests.tiny import DOUBLE, MASTER, QUADRUPLE, RIGHT, autograder, grades, hand_in, make_course

AUTOMATIC = MASTER[:-6]


def test_the_terminal_and_the_index_agree_after_a_damaged_resubmission(tmp_path):
    make_course(tmp_path, AUTOMATIC)
    autograder(tmp_path, "grade", "tiny", hand_in(tmp_path / "in", ann=RIGHT), "--jobs", 1)
    (hand_in(tmp_path / "late") / "ann.ipynb").write_text("{")
    said = autograder(tmp_path, "grade", "tiny", "late", "--jobs", 1).stdout
    index = (tmp_path / "grading/tiny/index.html").read_text("utf-8")
    assert ("Needs staff" in said, "Every grade is final" in index) == (True, False)


def test_what_works_at_home_is_sent_and_a_doubtful_zero_is_not(tmp_path):
    make_course(tmp_path, AUTOMATIC, cell_seconds=20)
    work = ["%run helpers.ipynb\nx = 21 * TWO", DOUBLE, QUADRUPLE]
    hand_in(tmp_path / "in/helped", tiny=work, helpers=["TWO = 2"])
    hand_in(tmp_path / "in/library", tiny=["import absent\nx = absent.answer()"])
    hand_in(tmp_path / "in/unrelated", tiny=["import math\nprint(math.pi)"])
    said = autograder(tmp_path, "grade", "tiny", "in", "--jobs", 1).stdout
    done = autograder(tmp_path, "export", "tiny", "--format", "blackboard", "--to", "up.csv")
    sent = (tmp_path / "up.csv").read_text("utf-8").splitlines()[1:]
    assert (done.returncode, sent) == (1, ['"helped","4"'])
    waiting = [student for student, row in grades(tmp_path / "grading").items() if row["not_final"]]
    assert waiting == ["library", "unrelated"]
    assert all(student in said.partition("Needs staff")[2] for student in waiting)
    assert "Every grade is final" not in (tmp_path / "grading/tiny/index.html").read_text("utf-8")
