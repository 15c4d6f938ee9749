import json

from tests.tiny import DOUBLE, autograder, hand_in, make_course

SEED = 918273645
LOOK = "raise ValueError('seen', int(np.random.get_state()[1][0]))"


def test_a_notebook_cannot_put_the_course_seed_in_its_report(tmp_path):
    config = make_course(tmp_path) / "otter_config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"seed": SEED}), "utf-8")
    hand_in(
        tmp_path / "in",
        cell=["import numpy as np", f"{LOOK}\n{DOUBLE}"],
        function=["import numpy as np", f"def double(n):\n    {LOOK}"],
    )
    autograder(tmp_path, "grade", "tiny", "in", "--jobs", "1")
    for student in ("cell", "function"):
        report = (tmp_path / f"grading/tiny/feedback/{student}.html").read_text("utf-8")
        assert "ValueError: (" in report
        assert str(SEED) not in report
