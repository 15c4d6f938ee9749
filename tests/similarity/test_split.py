import random

from autograder.model.records import Question
from autograder.similarity.records import Part
from autograder.similarity.split import REST, Sheet, Splitter

QUESTIONS = [Question("f", "", 1, defines=("f",)), Question("g", "", 1, defines=("g",))]
F, G = "def f(n):\n    return outer(n)", "def g(n):\n    spare = f(n)\n    return spare"
OUTER, INNER = "def outer(n):\n    return inner(n)", "inner = abs"


def cells(*sources):
    return [
        Part(n, "markdown" if text[0] in "#ABC" else "code", text)
        for n, text in enumerate(sources, start=1)
    ]


def sources(answers):
    return {question: [part.source for part in parts] for question, parts in answers.items()}


def test_helpers_go_with_the_answer_that_calls_them():
    split = Splitter(QUESTIONS, cells("import math"), []).split
    answers = split(Sheet(cells("import math", INNER, "spare = 1", OUTER, F, G)))
    assert sources(answers) == {"f": [INNER, OUTER, F], "g": [G], REST: ["spare = 1"]}


def test_a_cell_with_a_syntax_error_is_still_an_answer():
    broken = "def f(n):\n    return outer(n"
    answers = Splitter(QUESTIONS, [], []).split(Sheet(cells(OUTER, broken)))
    assert sources(answers) == {"f": [OUTER, broken]}


def test_graded_work_shows_where_the_answers_of_other_work_are():
    graded = cells("## Sum", "total = 6", "## Why\nSay.", "Because.")
    sample = [Sheet(graded, {"sum": graded[1:2], "why": graded[3:]})]
    questions = [Question("sum", "", 1), Question("why", "", 1, manual=True)]
    split = Splitter(questions, graded[::2], sample).split
    other = cells("total = 1 + 5", "## Sum", "## Why\nSay.", "A reason.", "And another.")
    expected = {"sum": ["total = 1 + 5"], "why": ["A reason.", "And another."]}
    assert sources(split(Sheet(other))) == expected


def test_each_line_goes_to_one_answer_and_keeps_its_number():
    rng, split = random.Random(0), Splitter(QUESTIONS, [], []).split
    pieces = [F, G, OUTER, INNER, "print(f(1))", "f = g = None", "a = 1; b = 2", "x = 1\n\n# note"]
    for _ in range(300):
        given = cells(*("\n".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(3)))
        parts = [part for answer in split(Sheet(given)).values() for part in answer]
        assert lines(parts) == lines(given)


def lines(parts):
    numbered = ((p.cell, *line) for p in parts for line in enumerate(p.source.split("\n")))
    return sorted(line for line in numbered if line[2])
