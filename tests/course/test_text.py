import pytest
from msgspec.structs import replace

from autograder.formats.native.course import starter_path
from autograder.formats.native.master import read_master
from autograder.model.records import Notebook
from autograder.notebooks.passages import PLACEHOLDER
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.written import written_answer
from tests.tiny import REPOSITORY

PARTS = ("gaussians", "linear_systems", "pseudoinverse", "regression", "polyfit")
HOW_TO = "Replace each `...`"


def starter(name):
    return read_notebook(starter_path(REPOSITORY, name).read_bytes(), name)


@pytest.mark.parametrize("name", [*PARTS, "lab"])
def test_each_notebook_says_once_how_to_work(name):
    text = "\n".join(cell.source for cell in starter(name).cells if cell.kind == "markdown")
    assert text.count(HOW_TO) == 1
    assert not any(words in text for words in ("In this notebook", "this assignment", r"\top"))


@pytest.mark.parametrize(("below", "within"), [("", ""), ("", "My answer."), ("My answer.", "")])
def test_an_earlier_lab_with_other_introductions_gives_the_same_answers(below, within):
    master, cells = read_master(REPOSITORY, "lab"), starter("lab").cells
    how_to = next(line for line in cells[0].source.splitlines() if HOW_TO in line)
    titles = tuple(f"# {read_master(REPOSITORY, name).title}\n" for name in PARTS[1:])

    def earlier(source):
        if any(title in source for title in titles):
            source = source.replace("You will", "In this assignment you will", 1)
            return f"{source}\n\n{how_to}\n\n{below}"
        return source.replace(PLACEHOLDER, within or PLACEHOLDER)

    notebook = Notebook(tuple(replace(cell, source=earlier(cell.source)) for cell in cells))
    written = [question for question in master.questions if question.manual][:-1]
    found = [written_answer(notebook, question, master.given_text)[0] for question in written]
    assert found == [below or within] * 4
