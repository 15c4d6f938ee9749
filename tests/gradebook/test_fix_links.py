import random

from msgspec.structs import replace

from autograder.gradebook.fix_links import joined
from autograder.model.answer_groups import GroupedBy, GroupKey, fix_group
from autograder.model.records import Repair
from autograder.reports.publish import Publication, publish
from autograder.web import groups
from tests.classroom import asked, give, grades, hand_in, make_run, quiz_book  # noqa: F401
from tests.reports.test_mistakes_csv import repaired, rows


def fix(before, after, score=0):
    return fix_group(Repair((), after, "comparison", before), score)


def answer(behaviour, sign):
    run = repaired()
    own = run.questions[0]
    repair = replace(own.repair, before="a < b", fix=f"a {sign} b")
    own = replace(own, behaviour=behaviour, repair=repair)
    return replace(run, questions=(own, *run.questions[1:]))


def test_a_fix_is_its_edit_and_score_but_not_its_names():
    assert fix("a < b", "a <= b") == fix("x < s[i]", "x <= s[i]")
    assert fix("a < b", "a > b") != fix("a < b", "a == b")
    assert fix("return a", "return b") != fix("f(a)", "f(b)")
    assert fix("a < b", "a <= b", 0) != fix("a < b", "a <= b", 1)


def test_joins_follow_no_order_and_mix_no_scores():
    rng = random.Random(0)
    for _ in range(100):
        links = [
            (GroupKey(GroupedBy.BEHAVIOUR, str(n)), fix("x", str(rng.randrange(6)), n % 2))
            for n in rng.choices(range(12), k=14)
        ]
        joins = joined(links)
        assert joined(rng.sample(links, len(links))) == joins
        for a, its in links:
            for b, other in links:
                together = joins.get(a, a) == joins.get(b, b)
                assert together or its != other
                assert not together or its.variant == other.variant


def test_a_late_answer_joins_two_groups_and_moves_no_total(book, tmp_path):
    question = asked(book, "solve")

    def shown(changed):
        Publication.of_changes(book, tmp_path, "quiz", [changed]).write()
        found = groups.of_question(book, "quiz", question)
        ids = {m.student: g.key.id for g in found for m in g.members if g.key.id != "passed"}
        assert {row["student"]: row["group"] for row in rows(tmp_path)} == ids
        return ids

    hand_in(book, "a", answer("1", "<="))
    hand_in(book, "b", answer("2", ">"))
    hand_in(book, "m", answer("2", ">"))
    apart = shown("a")
    assert apart["a"] != apart["b"]
    give(book, "m", "solve", score=1, given_to=apart["m"])
    publish(book, tmp_path, "quiz")
    before = grades(tmp_path)
    hand_in(book, "z", answer("1", ">"))
    ids = shown("z")
    assert ids["a"] == ids["b"] == ids["z"] != ids["m"]
    assert sum(len(g.members) for g in groups.around(book, "quiz", question, "a")) == 4
    after = grades(tmp_path)
    assert all(after[student] == before[student] for student in "abm")
    hand_in(book, "z", make_run())
    assert shown("z") == apart
