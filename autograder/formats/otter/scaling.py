"""Otter's `points_possible` and `score_threshold`, applied by otter itself."""

from functools import lru_cache

from autograder.model.points import DIGITS
from autograder.model.records import Assignment, CheckResult, QuestionResult, points_possible


def scaled(assignment: Assignment, earned: float, *, auto_only: bool = False) -> float:
    """Points after otter's `points_possible` and `score_threshold`, which cover all questions."""
    target = assignment.otter_config.get("points_possible")
    threshold = assignment.otter_config.get("score_threshold")
    if target is None and threshold is None:
        return round(earned, DIGITS)
    possible = points_possible(assignment.questions)
    if not possible and any(each.extra_credit or each.is_void for each in assignment.questions):
        return round(earned, DIGITS)  # there is nothing to take a share of
    if auto_only and any(each.manual and not each.is_void for each in assignment.questions):
        threshold = None  # a part of the work neither passes nor fails
    return round(_otter_score(earned, possible, target, threshold), DIGITS)


@lru_cache(maxsize=4096)
def _otter_score(
    earned: float, possible: float, target: float | None, threshold: float | None
) -> float:
    from autograder.formats.otter.finished_tests import finished_test
    from autograder.formats.otter.scoring_classes import AutograderConfig, GradingResults

    whole = finished_test(QuestionResult("all", (CheckResult("all", "all", possible, "passed"),)))
    whole.update_score(earned)
    if threshold is not None:
        threshold -= 1e-9  # 4.8 of 6 meets 0.8, though not in floating point
    config = AutograderConfig({"points_possible": target, "score_threshold": threshold})
    return float(GradingResults([whole]).to_gradescope_dict(config).get("score", earned))
