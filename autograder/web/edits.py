"""Turning what a TA entered into an edit, or saying what is wrong with it."""

import math
from collections.abc import Mapping
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from autograder.gradebook.changes import Edit
from autograder.gradebook.marks import Mark, Rubric
from autograder.model.errors import Problem
from autograder.model.points import number
from autograder.model.records import Question, RubricItem
from autograder.scoring.review_keys import version
from autograder.scoring.scorer import human_score
from autograder.web.groups import Group, Member

NO_ITEM = "none"


class Entered(NamedTuple):
    """The mark form's fields."""

    score: str = ""
    comment: str = ""
    items: tuple[str, ...] = ()
    reason: str = ""

    @classmethod
    def showing(cls, mark: Mark) -> "Entered":
        items = () if mark.items is None else tuple(map(str, mark.items)) or (NO_ITEM,)
        return cls(number(mark.score), mark.comment, items)


def describe(question: Question, rubric: Rubric, mark: Mark) -> str:
    score = human_score(question, rubric, mark)
    out_of = f" of {number(question.points)}" if math.isfinite(question.points) else ""
    parts = [] if score is None else [f"{number(score)}{out_of}"]
    if mark.items:
        parts.append(
            f"item{'s' * (len(mark.items) > 1)} {', '.join(str(i + 1) for i in mark.items)}"
        )
    if mark.comment:
        parts.append(f"“{mark.comment}”")
    return "; ".join(parts)


def mark(
    question: Question,
    rubric: Rubric,
    group: Group,
    home: Group | None,
    entered: Entered,
    author: str,
) -> tuple[Edit, str]:
    """The same mark for the whole group, and the reason for it."""
    score = read_points(entered.score, 0, question.points) if entered.score else None
    items = tuple(place for place in range(len(rubric)) if str(place) in entered.items)
    if len(items) < len(set(entered.items) - {NO_ITEM}):
        raise Problem("An item that you ticked is no longer in the rubric.")
    if question.manual and score is None and not entered.items:
        raise Problem("Tick a rubric item or “No item applies”, or give a score.")
    if not question.manual and score is not None and not (entered.reason or entered.comment):
        raise Problem("Say why you change the score, in the comment or the reason.")
    given = Mark(None, score, entered.comment, items if entered.items else None)
    rejoins = home is None or home is group or home.mark == given
    given = replace(given, author=author, given_to=(group.home if rejoins else group.key).id)
    pairs = {
        member.student: (
            member.mark,
            replace(given, basis=member.answer.basis, group=member.mark.group),
        )
        for member in group.members
    }
    summary = describe(question, rubric, given) or "Agreed with the checks"
    usual = "Marking" if question.manual else "See the comment" if given.comment else "Review"
    return Edit(question.id, summary, pairs), entered.reason or usual


def take_out(question: Question, members: list[Member], how: str, author: str) -> Edit:
    """Students who are taken out lose the group's mark."""
    pairs = {each.student: (each.mark, _without_mark(each, author, how)) for each in members}
    return Edit(question.id, "Taken out of their group", pairs)


def put_back(question: Question, group: Group, home: Group | None, author: str) -> Edit:
    """Students who return to a group take on its mark, if it has one."""
    pairs = {each.student: (each.mark, returning(each, home, author)) for each in group.members}
    return Edit(question.id, "Put back in their group", pairs)


def returning(member: Member, home: Group | None, author: str) -> Mark:
    if home is None or not home.authors:
        return _without_mark(member, author)
    return replace(home.mark, basis=member.answer.basis, author=author, given_to=home.key.id)


def _without_mark(member: Member, author: str, group: str = "") -> Mark:
    old = member.mark
    return Mark(group=group, author=author, had=old.had if old.score is None else old.score)


def item_versions(rubric: Rubric) -> list[str]:
    return [version(item) for item in rubric]


def holders(before: Rubric, after: Rubric, given: Mapping[str, Mark]) -> dict[str, Mark]:
    """Those whose report a change of the rubric reaches."""
    changed = {place for place, (old, new) in enumerate(zip_longest(before, after)) if old != new}
    return {student: mark for student, mark in given.items() if changed & set(mark.items or ())}


def rubric(
    question: Question,
    before: Rubric,
    texts: list[str],
    points: list[str],
    given: Mapping[str, Mark],
) -> Edit:
    items, told = [], []
    for place, (old, text, worth) in enumerate(zip_longest(before, texts, points), 1):
        if not (text or "").strip():
            if old is None and not worth:
                continue
            raise Problem(f"Item {place} needs some text. To retire an item, give it 0 points.")
        item = RubricItem(text.strip(), read_points(worth or "", -question.points, question.points))
        if old and (item.text, item.points) == (" ".join(old.text.split()), _rounded(old.points)):
            item = old  # a form's field keeps neither line breaks nor every digit
        elif old and item.points != old.points:
            told.append(f"Item {place}: from {number(old.points)} to {number(item.points)} points")
        else:
            told.append(f"Item {place} {'reworded' if old else 'added'}: “{item.text}”")
        items.append(item)
    if not told:
        raise Problem("The rubric is as it was.")
    after = tuple(items)
    return Edit(question.id, "; ".join(told), {}, (before, after), holders(before, after, given))


def _rounded(points: float) -> float:
    return float(number(points))


def read_points(text: str, least: float, most: float) -> float:
    try:
        points = float(text.replace(",", "."))
        if _rounded(least) <= points <= _rounded(most):
            return points
    except ValueError:
        pass
    raise Problem(f"“{text}” is not a number from {number(least)} to {number(most)}.")
