import random
from itertools import combinations

from msgspec.structs import replace

from autograder.similarity.candidates import NEAREST, candidates
from autograder.similarity.compare import compare
from autograder.similarity.rarity import QuestionIndex
from autograder.similarity.records import Answer, Line, Part, Shares, Work
from autograder.similarity.traits import Starter

SENTENCE = "The residuals fan out like a trumpet, so the noise cannot have one constant spread."


def program(chance):
    def term():
        call = chance.choice(["abs", "len", "min", "max", "sum", "round"])
        return (
            f"{call}(data[{chance.randrange(40)}]) {chance.choice('+-*/')} {chance.randrange(40)}"
        )

    return (
        f"def f(data):\n    total = {term()}\n    for item in data:\n"
        f"        if item > {term()}:\n            total += {term()}\n    return total"
    )


def work(name, sources):
    parts = (Part(number, "code", source) for number, source in enumerate(sources, 1))
    return Work(name, tuple(Answer(f"q{part.cell}", (part,)) for part in parts))


def honest(size, questions=6):
    chance = random.Random(size)
    return {f"s{n:03}": [program(chance) for _ in range(questions)] for n in range(size)}


def works(sources):
    return [work(name, each) for name, each in sources.items()]


def listed(found, **options):
    return [(pair.a, pair.b) for pair in compare(found, **options)]


def with_answer(given, answer):
    return replace(given, answers=(*given.answers, answer))


def test_a_disguised_part_is_found_with_its_lines():
    sources = honest(30)
    for at in (1, 4):
        sources["s020"][at] = "# mine\n" + sources["s003"][at].replace("total", "acc")
    [pair] = compare(works(sources))
    assert (pair.a, pair.b, pair.identical) == ("s003", "s020", False)
    assert {match.question for match in pair.matches[:2]} == {"q2", "q5"}
    [shared] = next(match for match in pair.matches if match.question == "q2").evidence
    assert (shared.shares, shared.others) == (Shares.ANSWER, 0)
    assert Line(2, 2) in shared.lines_a
    assert shared.lines_b == tuple(Line(2, each.line + 1) for each in shared.lines_a)


def test_every_pair_of_a_ring_of_five_is_listed():
    sources = honest(40)
    ring = sorted(sources)[::8]
    for member in ring:
        sources[member][:2] = sources[ring[0]][:2]
    assert set(listed(works(sources))) == set(combinations(ring, 2))


def test_identical_work_is_flagged_in_a_class_of_two_or_five():
    for size in (2, 5):
        sources = honest(size, questions=1)
        sources["s001"] = sources["s000"]
        assert [(p.a, p.b, p.identical) for p in compare(works(sources))] == [
            ("s000", "s001", True)
        ]


def test_a_class_of_one_liners_gives_a_short_list():
    chance = random.Random(0)
    ways = ["y = sum(x) / len(x)", "y = np.mean(x)", "y = x.mean()", "y = sum(x)", "y = max(x) / 2"]
    sources = {f"s{n}": chance.choices(ways, [80, 10, 6, 3, 1], k=10) for n in range(200)}
    assert len(listed(works(sources))) <= 10


def test_the_starter_and_blanks_are_no_evidence():
    starter = work("", honest(1)["s000"])
    found = [*works(honest(6)), replace(starter, id="a"), replace(starter, id="b"), Work("c", ())]
    assert listed(found) == [("a", "b")]
    assert listed(found, starter=[answer.parts[0] for answer in starter.answers]) == []
    assert compare([]) == compare(found[:1]) == []


def test_two_who_gave_only_the_usual_answer_to_one_question_are_not_flagged():
    sources = {name: ["plt.plot(x)", *rest] for name, rest in honest(10).items()}
    assert listed(works(sources | {"a": ["plt.plot(x)"], "b": ["plt.plot(x)"]})) == []


def test_one_shared_sentence_is_enough():
    chance, found = random.Random(0), works(honest(30))
    for at, each in enumerate(found):
        text = " ".join(f"w{chance.randrange(500)}" for _ in range(60)) + ".\n"
        text += {3: SENTENCE, 9: SENTENCE.upper().replace(", ", "\n")}.get(at, "")
        found[at] = with_answer(each, Answer("why", (Part(9, "markdown", text),)))
    [pair] = compare(found)
    [shared] = pair.matches[0].evidence
    assert (pair.a, pair.b, shared.shares, shared.others) == ("s003", "s009", Shares.SENTENCE, 0)
    assert (shared.lines_a, shared.lines_b) == ((Line(9, 2),), (Line(9, 2), Line(9, 3)))


def test_rare_mistakes_count_and_common_ones_do_not():
    def failing(who):
        found = works(honest(30))
        for at in who:
            answers = (replace(a, mistake="m", mistake_title="Off") for a in found[at].answers)
            found[at] = replace(found[at], answers=tuple(answers))
        return compare(found)

    [pair] = failing([4, 7])
    assert (pair.a, pair.b) == ("s004", "s007")
    assert (Shares.MISTAKE, 0, "Off") in [
        (each.shares, each.others, each.text) for each in pair.matches[0].evidence
    ]
    assert failing(range(20)) == []


def test_neither_a_team_nor_an_earlier_term_is_compared_with_itself():
    found = works(honest(12))
    team = [replace(found[0], id=name, teams=frozenset("t")) for name in ("t1", "t2")]
    old = [replace(found[1], id=name, earlier=True) for name in ("a1", "a2")]
    assert sorted(listed([*found[1:], *team, *old])) == [("s001", "a1"), ("s001", "a2")]


def test_the_order_of_the_class_changes_nothing():
    sources = honest(20)
    sources["s011"][:3] = sources["s002"][:3]
    assert compare(works(sources)) == compare(works(sources)[::-1]) != []


def test_the_pairs_that_are_scored_grow_only_with_the_class():
    answers = {n: each.answers[0] for n, each in enumerate(works(honest(200, questions=1)))}
    found = candidates([QuestionIndex(answers, Starter([]))], 200, lambda a, b: True)
    assert 0 < len(found) <= NEAREST * 200
