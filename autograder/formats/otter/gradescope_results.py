"""A run as otter sees it: each question a `TestFile`, each check one of its cases."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import fsum
from textwrap import indent
from typing import Any, NoReturn

from autograder.formats.otter.finished_tests import finished_test
from autograder.formats.otter.scaling import scaled
from autograder.formats.otter.scoring_classes import (
    AutograderConfig,
    GradingResults,
    TestCaseResult,
    TestFile,
)
from autograder.model import failure_text
from autograder.model.points import number
from autograder.model.records import Assignment, CheckResult, Question, QuestionResult, Run

VERDICTS = {"passed": "Passed", "failed": "Failed", "skipped": "Not tried"}


class QuestionFile(TestFile):  # type: ignore[misc]
    """A question's checks, worth what the assignment says, with feedback in our words."""

    points: float
    manual: bool
    scored: bool
    extra_credit: bool
    remarks: Sequence[str] = ()
    note = ""
    after_checks: Sequence[str] = ()

    @classmethod
    def of(cls, question: Question, result: QuestionResult) -> "QuestionFile":
        file: QuestionFile = finished_test(result, _explain, cls)
        file.points, file.manual = question.points, question.manual
        file.scored, file.extra_credit = bool(result.checks), question.extra_credit
        file.note = result.note
        if question.manual and question.extra_credit and not result.answer.strip():
            file.update_score(0)
        return file

    @property
    def score(self) -> float:
        return _rounded(super().score)

    def run(self, *_: object) -> NoReturn:
        raise TypeError("These checks ran outside otter, and only their outcomes are here.")

    from_file = from_metadata = run

    @property
    def possible(self) -> float:
        return 0 if self.extra_credit else self.points

    def outcomes_for_stock_otter(self) -> list[TestCaseResult]:
        """Otter adds up the cases' points as what is possible, so extra credit has none."""
        if not self.extra_credit:
            return list(self.test_case_results)
        return [
            replace(r, test_case=replace(r.test_case, points=0)) for r in self.test_case_results
        ]

    def update_score(self, new_score: float) -> None:
        super().update_score(new_score)
        self.scored = True

    def summary(self, public_only: bool = False) -> str:
        shown = [r for r in self.test_case_results if not (public_only and r.test_case.hidden)]
        lines = list(dict.fromkeys(result.message for result in shown))
        if self.note:
            lines.insert(0, self.note)
        if public_only:
            checked = fsum(result.test_case.points for result in shown)
            if len(shown) < len(self.test_cases) or self.manual:
                left = number(max(0, self.points - checked))
                lines.append(f"{left} of {number(self.points)} points are still unchecked.")
            return f"{self.name}:\n" + indent("\n".join(lines), "  ")
        if self.manual and not self.scored:
            lines.append("This written answer has not been marked yet.")
        return "\n".join([*lines, *self.after_checks, *self.remarks])


class Results(GradingResults):  # type: ignore[misc]
    def __init__(self, assignment: Assignment, files: list[QuestionFile]) -> None:
        super().__init__(files)
        self.assignment = assignment

    def to_gradescope_dict(self, ag_config: AutograderConfig) -> dict[str, Any]:
        """Otter's, but with one entry per question, and no score where nobody has given one."""
        report: dict[str, Any] = super().to_gradescope_dict(ag_config)
        extra = len(report["tests"]) - len(self.results)
        others, report["tests"] = report["tests"][:extra], report["tests"][extra:]
        texts = [report.get("output")] + [
            f"{test['name']}\n\n{test['output']}"
            for test in others
            if test["visibility"] == "visible" and any(f.test_cases for f in self.results.values())
        ]
        report["output"] = "\n\n".join(filter(None, texts))
        report["output_format"] = "text"  # the default is HTML, and this quotes the student
        unscored = [test for test in report["tests"] if not self.results[test["name"]].scored]
        for test in unscored:
            del test["score"]
        if "score" in report:
            report["score"] = scaled(self.assignment, self.total, auto_only=bool(unscored))
        return report


def question_scores(run: Run) -> dict[str, float]:
    """The machine's score for each question that has checks."""
    return {
        result.id: _rounded(finished_test(result).score)
        for result in run.questions
        if result.checks
    }


def grading_results(assignment: Assignment, run: Run) -> Results:
    found = {result.id: result for result in run.questions}
    files = [
        QuestionFile.of(q, found.get(q.id, QuestionResult(q.id))) for q in assignment.questions
    ]
    for file in files:
        if file.name in found:
            file.after_checks = failure_text.question_lines(found[file.name], run.cells)
    results = Results(assignment, files)
    results.set_output("\n".join(run.notes))
    return results


def results_json(
    assignment: Assignment,
    run: Run,
    remarks: dict[str, list[str]],
    lead: str,
    *,
    scores: dict[str, float | None],
    total: float | None,
    penalty: float | None,
) -> bytes:
    """With the gradebook's part: human marks, `remarks` by question, and `lead` on top."""
    results = grading_results(assignment, run)
    results.set_output(lead)
    for question, score in scores.items():
        results.get_result(question).remarks = remarks.get(question, [])
        if score is not None:
            results.update_score(question, score)
    report = results.to_gradescope_dict(_config(json.dumps(assignment.otter_config)))
    # Without "score" a reader adds up the tests, which is right only when nothing adjusts them.
    if total is not None:
        report["score"] = total
    elif not scores:
        report.pop("score", None)
    elif penalty:
        so_far = scaled(assignment, results.total, auto_only=True)
        report["score"] = max(0, round(so_far - penalty, 5))
    return json.dumps(report, ensure_ascii=False).encode()


@lru_cache(maxsize=8)
def _config(settings: str) -> AutograderConfig:
    return AutograderConfig(json.loads(settings))


def _rounded(score: float) -> float:
    return round(float(score), 9)  # ten checks of 0.1 add up to 1


def _explain(check: CheckResult) -> str:
    lines = failure_text.lines(check.failure) if check.failure else []
    headline = f"{VERDICTS[check.outcome]}: {check.title}"
    return f"{headline}\n" + indent("\n".join(lines), "  ") if lines else headline
