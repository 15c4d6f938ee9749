"""Synthetic submissions, put together from the master and the known answers."""

import random
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import count

from autograder.formats.native.course import NativeAssignment
from autograder.grading.answer_key import KnownAnswer
from autograder.model.records import Cell, Notebook

SHARE_RIGHT = 0.72
SHARE_UNANSWERED = 0.03
SHARE_LIKE_THE_SOLUTION = 0.4


def solved(loaded: NativeAssignment, answers: Mapping[str, str] | None = None) -> Notebook:
    """The notebook of a student who wrote the solution, but for these answers by question."""
    unused = dict(answers or {})
    questions = {question.id: question for question in loaded.assignment.questions}
    steps = loaded.master.steps
    cells = [Cell("markdown", f"# {loaded.assignment.title}\n\nA synthetic submission.")]
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        if step.question and all(cell.source != questions[step.question].prompt for cell in cells):
            cells.append(Cell("markdown", questions[step.question].prompt))
        if not (step.is_answer and answers and step.question in answers):
            cells.append(Cell("code", step.source))
        elif step.question in unused:
            cells.append(Cell("code", unused.pop(step.question)))
        if step.question and not (following and following.question == step.question):
            cells.append(Cell("code", f'grader.check("{step.question}")'))
    for question in questions.values():
        if question.manual and not question.stubs:
            answer = unused.get(question.id, question.solution)
            cells += [Cell("markdown", question.prompt), Cell("markdown", answer)]
    return Notebook(tuple(cells), loaded.assignment.name)


def synthetic_class(loaded: NativeAssignment, seed: int = 0) -> Iterator[Notebook]:
    """Distinct notebooks without end, each a mix of right and wrong answers."""
    chance = random.Random(seed)
    for number in count(1):
        skill = min(1, chance.gauss(SHARE_RIGHT, 0.18))
        answers = {}
        for question in loaded.assignment.questions:
            known = [answer for answer in loaded.answers if answer.question == question.id]
            if chance.random() < SHARE_UNANSWERED:
                answers[question.id] = "\n".join(f"{name} = ..." for name in question.defines)
            elif chance.random() > skill:
                answers |= _pick(chance, [a for a in known if a.kind == "wrong"])
            elif chance.random() > SHARE_LIKE_THE_SOLUTION:
                answers |= _pick(chance, [a for a in known if a.kind == "right"])
        notebook = solved(loaded, answers)
        yield with_cell(notebook, 1, f"student = 'synthetic {seed}-{number}'")


def half_solved_class(solution: Notebook, blank: Notebook) -> Iterator[Notebook]:
    """With no known wrong answers to draw on, each answer is either right or left undone."""
    chance = random.Random(0)
    runs = SequenceMatcher(None, blank.cells, solution.cells, autojunk=False).get_opcodes()
    for number in count(1):
        cells: list[Cell] = []
        for _, start, end, first, last in runs:
            is_right = chance.random() < SHARE_RIGHT
            cells += solution.cells[first:last] if is_right else blank.cells[start:end]
        notebook = Notebook(tuple(cells), solution.assignment)
        yield with_cell(notebook, 1, f"student = 'synthetic 0-{number}'")


def with_cell(notebook: Notebook, position: int, source: str) -> Notebook:
    cells = notebook.cells
    return Notebook(
        (*cells[:position], Cell("code", source), *cells[position:]), notebook.assignment
    )


def _pick(chance: random.Random, known: Sequence[KnownAnswer]) -> dict[str, str]:
    return {answer.question: answer.source for answer in chance.sample(known, min(1, len(known)))}
