import json
import pickle

import pytest
from msgspec.structs import replace
from otter.run import AutograderConfig

from autograder.formats.otter.gradescope_results import grading_results, question_scores
from autograder.model.records import CheckResult, QuestionResult, Run, Status
from tests.classroom import MULTIPLIED, QUIZ, SECRET, make_run


def score(*checks, **options):
    results = tuple(CheckResult("id", "title", points, outcome) for points, outcome in checks)
    return question_scores(Run(Status.GRADED, (QuestionResult("q", results, **options),)))["q"]


def report(run, **config):
    results = grading_results(replace(QUIZ, otter_config=config), run)
    return pickle.loads(pickle.dumps(results)).to_gradescope_dict(AutograderConfig(config))


def test_ten_tenths_make_one_and_a_check_may_be_worth_nothing():
    assert score(*[(0.1, "passed")] * 10) == 1
    assert score((0, "passed")) == 0
    assert score((0, "failed"), (1, "passed"), (2, "skipped")) == 1


def test_all_or_nothing():
    assert score((1, "passed"), (1, "failed"), all_or_nothing=True) == 0
    assert score((1, "passed"), (1, "passed"), all_or_nothing=True) == 2


def test_one_entry_per_question_with_its_feedback_and_no_staff_text():
    found = report(make_run(MULTIPLIED))
    assert [(t["name"], t.get("score"), t["max_score"]) for t in found["tests"]] == [
        ("solve", 0.5, 2),
        ("plot", 1, 1),
        ("why", None, 3),
    ]
    assert "Hint: You computed $Ab$." in found["tests"][0]["output"]
    assert SECRET not in json.dumps(found)


def test_the_public_summary_counts_what_is_unchecked_and_shows_no_hidden_check():
    output = report(make_run(MULTIPLIED))["output"]
    assert "1.5 of 2 points are still unchecked" in output
    assert "Solves any system" not in output
    assert "All test cases passed" not in output


@pytest.mark.parametrize(("shown", "visibility"), [(False, "hidden"), (True, "after_published")])
def test_show_hidden_sets_visibility(shown, visibility):
    assert {t["visibility"] for t in report(make_run(), show_hidden=shown)["tests"]} == {visibility}


def test_an_unmarked_written_answer_fails_nobody_on_a_threshold():
    assert report(make_run(), score_threshold=0.8, points_possible=12)["score"] == 6
