import pytest

from autograder.model.records import CheckResult, Failure, QuestionResult
from autograder.reports.student_report import checks


@pytest.mark.parametrize(("told", "hint"), [(True, "Think of outliers."), (False, "")])
def test_a_hidden_check_gives_its_hint_only_if_that_is_meant_to_be_told(told, hint):
    failure = Failure("You chose a.", "Think of outliers.")
    check = CheckResult("c", "Is the right choice", 1, "failed", failure=failure, told=told)
    (row,) = checks(QuestionResult("q", (check,)), {}, show_hidden=False)
    assert row.hint == hint
