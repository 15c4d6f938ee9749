import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from autograder.model.records import Cell, CellResult, Notebook, Output, Question
from autograder.notebooks.passages import PLACEHOLDER, Given
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.writer import to_file
from autograder.notebooks.written import (
    marked_questions,
    with_pictures,
    written_answer,
    written_result,
)

BEGIN, END = "<!-- BEGIN QUESTION -->\n\n", "<!-- END QUESTION -->\n\n"
PROMPT = "### Why so?\n\nExplain this:\n\n$$\nx = 1\n$$\n\n- wide\n- tall"
ASKED = BEGIN + PROMPT.replace("\n\n", "\n\n**2 points** · `why`\n\n", 1)
EARLIER, NEXT = "### The density\n\nWrite `f`.", "## Lines\n\nNow for lines."
WHY = Question("why", "Why so?", 2, True, PROMPT)
GIVEN = Given((EARLIER, PROMPT, NEXT, "### Slope\n\nWrite `g`."), ("import math",), frozenset("fg"))
PNG, GIF = b"\x89PNG\r\n\x1a\n one", b"GIF89a two"


def text(source, **attachments):
    pasted = tuple((name, base64.b64encode(data).decode()) for name, data in attachments.items())
    return Cell("markdown", source, attachments=pasted)


def code(source):
    return Cell("code", source)


def handed_in(*answer, asked=ASKED, following=END + NEXT, above="def f(): return 1"):
    before = text(EARLIER), code(above), text(asked)
    after = code("import math"), text(GIVEN.text[-1]), code("g = 2")
    cells = (*before, *answer, text(following), *after)
    return read_notebook(to_file(Notebook(cells)), "a.ipynb")


def result(notebook, files=None, printed=""):
    outputs = (Output("stdout", printed),) * bool(printed)
    cells = [
        CellResult(number, cell.kind, cell.source, outputs * (cell.kind == "code"))
        for number, cell in enumerate(notebook.cells, start=1)
    ]
    return written_result(notebook, WHY, GIVEN, cells, files or {})


@pytest.mark.parametrize(
    "cells",
    [
        [],
        [text(PLACEHOLDER)],
        [code(PLACEHOLDER)],
        [code(""), code("# "), code("grader.check_all()")],
    ],
)
def test_given_cells_are_no_answer(cells):
    notebook = handed_in(*cells)
    assert (result(notebook).answer, result(notebook).written) == ("", ())
    assert written_answer(notebook, WHY, ["### The density", "### Why so?", "## Lines"])[0] == ""


@pytest.mark.parametrize(
    "source",
    [
        "First.\n\n**The density**\n\nSecond.",
        "First.\n\n### The density\n\nSecond.",
        "First.\n\n## Lines\n\nSecond.",
        "**Handing in** was hard.",
        "**Why so?** Because.",
        "Explain this:\n\n$$\nx = 1\n$$\n\nIt is so.",
        "- wide",
        "لأن المصفوفة عريضة",
        "∴",
    ],
)
def test_prose_is_kept_whole(source):
    found = result(handed_in(text(source)))
    assert (found.answer, found.extras, found.cells) == (source, "", (4,))


@pytest.mark.parametrize(
    ("changes", "answer"),
    [
        ({"asked": f"{ASKED}\n\nBecause."}, "Because."),
        ({"asked": ASKED.replace("- wide", "- **wide**")}, "- **wide**"),
        ({"asked": ASKED.replace("Why so?", "Why so? Because.")}, "### Why so? Because."),
        ({"following": f"Because.\n{END}{NEXT}"}, "Because."),
        ({"following": f"{END}Because.\n\n{NEXT}"}, "Because."),
        ({"following": f"{END}{NEXT}\n\nBecause."}, "Because."),
        ({"following": f"{END}## Handing in\n\nRestart the kernel.\n\nBecause."}, "Because."),
        ({"following": f"{END}## Lines\n\nAn older wording."}, ""),
        ({"following": f"{END}## Handing in\n\nHand in the zip.\n\nThe grader has numpy."}, ""),
        ({"following": ""}, ""),
    ],
)
def test_an_answer_typed_into_a_given_cell(changes, answer):
    assert result(handed_in(text(PLACEHOLDER), **changes)).answer == answer


def test_an_answer_runs_on_through_code_and_raw_cells():
    cells = text("See:"), code("print(f())"), Cell("raw", "So."), code("It is wide, I think.")
    found = result(handed_in(*cells), printed="1\n")
    assert [(c.kind, c.source) for c in found.written] == [(c.kind, c.source) for c in cells]
    assert found.written[1].outputs == (Output("stdout", "1\n"),)
    assert found.cells == (4, 5, 6, 7)


@pytest.mark.parametrize("source", ["import math", "g = 5", "def f(): return 2"])
def test_code_like_that_of_other_cells_is_still_the_students(source):
    assert result(handed_in(code(source), text("So."))).cells == (4, 5)


def test_an_answer_under_a_copy_of_the_question():
    cells = *handed_in(text(PLACEHOLDER)).cells, text(ASKED), text("Because.")
    assert result(Notebook(cells)).answer == "Because."


def test_the_next_answer_is_left_out_where_its_heading_is_gone():
    notebook = Notebook((text(ASKED), text("Because."), code("g = 2"), text("On g.")))
    assert result(notebook).answer == "Because."


def test_outputs_part_groups_but_only_their_code_flags_a_mark():
    def marked(above, printed):
        found = result(handed_in(code("print(f(), xs)"), above=above), printed=printed)
        return found.answer_key, (found.answer, found.extras)

    above = "xs = []\ndef f(): return 1"
    first, again = marked(above, "0.1 s"), marked(f"# mine\n{above}\nunrelated = 3", "0.2 s")
    assert first[0] != again[0]
    assert first[1] == again[1]
    assert first[1] != marked(above.replace("1", "2"), "0.1 s")[1]
    assert first[1] != marked(f"{above}\nxs.append(1)", "0.1 s")[1]


@pytest.mark.parametrize(
    "draw",
    [
        lambda data: (text("![](attachment:a)", a=data), {}),
        lambda data: (text(f"![](data:image/png;base64,{base64.b64encode(data).decode()})"), {}),
        lambda data: (text('<img src="./figs/my%20plot.png">'), {"figs/my plot.png": data}),
        lambda data: (text(r"![](C:\Users\me\Plot.PNG)"), {"plot.png": data, "lot.png": PNG}),
        lambda data: (text("See sketch.png."), {"sketch.png": data}),
    ],
)
def test_pictures_tell_answers_apart(draw):
    found = []
    for data in (PNG, GIF):
        cell, files = draw(data)
        notebook = handed_in(cell)
        found.append(result(notebook, files))
        (shown,) = found[-1].written
        assert [output.image for output in shown.outputs] == [data]
        assert "base64" not in shown.source + found[-1].answer
        assert with_pictures(notebook, [replace(shown, outputs=())], files) == (shown,)
    assert found[0].answer_key != found[1].answer_key
    assert found[0].extras != found[1].extras


def test_a_photo_of_megabytes_is_set_aside():
    photo = PNG + bytes(6_000_000)
    found = result(
        handed_in(text(f"![](data:image/png;base64,{base64.b64encode(photo).decode()})"))
    )
    assert len(found.answer) < 100
    assert found.written[0].outputs[0].image == photo


def test_an_address_in_the_output_does_not_tell_answers_apart():
    notebook = handed_in(code("plt.legend()"))
    said = ["<Legend at 0x7f01>", "<Legend at 0x7f02>", "<Line2D at 0x7f01>"]
    keys = [result(notebook, printed=each).answer_key for each in said]
    assert keys[0] == keys[1] != keys[2]


def test_case_tells_answers_apart():
    keys = [
        result(handed_in(text(s))).answer_key for s in ("A is  wide", "A is wide ", "a is wide")
    ]
    assert keys[0] == keys[1] != keys[2]


LINES = ["**The density**", "## Lines", "### Why so?", "Explain this:", "$$", "- tall", "Mine."]
CELLS = st.builds(
    Cell,
    st.sampled_from(["markdown", "raw", "code"]),
    st.lists(st.sampled_from(LINES), min_size=1, max_size=4).map("\n".join),
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(CELLS, max_size=4))
def test_every_added_cell_is_shown_as_it_is_and_nothing_else(cells):
    assert [cell.source for cell in result(handed_in(*cells)).written] == [c.source for c in cells]


def assigned(tmp_path):
    """The student's notebook that Otter Assign makes of a text, a code and a last question."""
    from nbformat import v4
    from otter.assign.assignment import Assignment
    from otter.assign.notebook_transformer import NotebookTransformer
    from otter.assign.tests_manager import AssignmentTestsManager

    raw, markdown, cells = v4.new_raw_cell, v4.new_markdown_cell, []
    for name, prompt, solution in [
        ("a", "**Question 1.2.** Why?", markdown("So.")),
        ("b", "### Plot it\n\nUse a line.", v4.new_code_cell("plot(x) # SOLUTION")),
        ("c", "**Question 3.** How?", markdown("Thus.")),
    ]:
        cells += [raw(f"# BEGIN QUESTION\nname: {name}\nmanual: true"), markdown(prompt)]
        cells += [raw("# BEGIN SOLUTION"), solution, raw("# END SOLUTION"), raw("# END QUESTION")]
    assignment = Assignment({"name": "hw"})
    assignment.lang, assignment.master = "python", tmp_path / "hw.ipynb"
    transformer = NotebookTransformer(assignment, AssignmentTestsManager(assignment))
    made = transformer.transform_notebook(v4.new_notebook(cells=cells))
    made.write_transformed_nb(assignment.master, sanitize=True)
    return list(read_notebook(assignment.master.read_bytes(), "hw.ipynb").cells)


def test_otters_manual_questions(tmp_path):
    def answers(cells, prompts=()):
        return {r.id: r.answer for r in marked_questions(Notebook(tuple(cells)), (), {}, prompts)}

    cells = assigned(tmp_path)
    blank = dict.fromkeys(["written_question_1_2", "written_plot_it", "written_question_3"], "")
    prompts = [each.prompt for each in marked_questions(Notebook(tuple(cells)), (), {})]
    assert prompts == [
        "**Question 1.2.** Why?",
        "### Plot it\n\nUse a line.",
        "**Question 3.** How?",
    ]
    assert answers(cells) == answers(cells, prompts) == blank
    cells[4] = code("plot(y)")
    cells[5] = text(f"{cells[5].source}\nBy hand.")
    done = {"written_plot_it": "```python\nplot(y)\n```", "written_question_3": "By hand."}
    assert answers(cells) == answers(cells, prompts) == blank | done
    del cells[1:3]
    assert answers(cells) == done
    assert answers(cells, prompts) == blank | done


def test_blocks_with_one_title_keep_apart_and_are_limited():
    cells = [text(f"{BEGIN}### Discuss\n\nTopic {number}.") for number in range(60)]
    ids = [each.id for each in marked_questions(Notebook(tuple(cells)), (), {})]
    assert len(set(ids)) == len(ids) == 50
    assert [each.id for each in marked_questions(Notebook(tuple(cells[1:9])), (), {})] == ids[1:9]


@pytest.mark.parametrize("attachments", [None, [], {"a": 3}, {"a": {"image/png": "é!"}}])
def test_a_damaged_attachment_costs_only_its_picture(attachments):
    cell = {"cell_type": "markdown", "source": "![](attachment:a)", "attachments": attachments}
    content = json.dumps({"cells": [{"source": PROMPT}, cell]}).encode()
    assert result(read_notebook(content, "a.ipynb")).written[0].outputs == ()


def test_an_answer_in_the_wrong_place_does_not_pass_for_a_blank():
    assert result(handed_in(text("It is wide."), asked="")).answer == "It is wide."
    assert result(handed_in(text(PLACEHOLDER), asked="")).answer == ""
    cells = text(ASKED), text(PLACEHOLDER), text(f"{END}## Handing in"), text("It is wide.")
    assert result(Notebook(cells)).answer == "It is wide."


def test_a_question_is_found_by_its_task_after_its_title_and_id_changed():
    task = "Say in your own words why this is so."
    renamed = Question("new", "How come?", 2, True, f"### How come?\n\n{task}")
    asked = f"{BEGIN}### Why so?\n\n**2 points** · `why`\n\n{task}"
    given = GIVEN._replace(text=(EARLIER, renamed.prompt, NEXT))
    for answer, found in (("It is wide.", "It is wide."), (PLACEHOLDER, "")):
        notebook = handed_in(text(answer), asked=asked)
        assert written_result(notebook, renamed, given, (), {}).answer == found
