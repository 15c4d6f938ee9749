import pytest

from autograder.model.records import CheckResult, Counterexample, Failure, QuestionResult
from autograder.reports.student_report import checks


@pytest.mark.parametrize(("told", "hint"), [(True, "Think of outliers."), (False, "")])
def test_a_hidden_check_gives_its_hint_only_if_that_is_meant_to_be_told(told, hint):
    failure = Failure("You chose a.", "Think of outliers.")
    check = CheckResult("c", "Is the right choice", 1, "failed", failure=failure, told=told)
    (row,) = checks(QuestionResult("q", (check,)), {}, show_hidden=False)
    assert row.hint == hint


def test_a_failure_on_the_same_input_is_told_once():
    failures = [Failure("Wrong.", example=Counterexample(f"f({x})", "0", "1")) for x in (1, 1, 2)]
    failed = [CheckResult("c", str(n), 1, "failed", failure=f) for n, f in enumerate(failures)]
    rows = checks(QuestionResult("q", tuple(failed)), {}, show_hidden=True)
    assert [row.as_above for row in rows] == [False, True, False]
