"""What a student wrote reaches the TA's pages whole, from the notebook's file onwards."""

import base64
import json
import re
from html import unescape

import pytest

from autograder.scoring.review_keys import handle
from tests.classroom import PNG
from tests.tiny import RIGHT, autograder, make_course
from tests.web.client import app_for, group_of, signed_in

SIGNS = "If m<n it is wide but if m>n it is tall"


def text(source, **fields):
    return {"cell_type": "markdown", "source": source, "metadata": {}, **fields}


def code(source):
    return {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}


def pasted(picture):
    attachments = {"image.png": {"image/png": base64.b64encode(picture).decode()}}
    return text("See ![](attachment:image.png)", attachments=attachments)


ANSWERS = {
    "code": [text("First."), code("print(6 * 111)"), text("Afterwards.")],
    "bold": [text("First.\n\n**About double**\n\nAfterwards.")],
    "prose": [code("It makes more, afterwards.")],
    "pasted": [pasted(PNG)],
    "other": [pasted(PNG + b"other")],
    "beside": [text("See ![](sketch.png)")],
    "signs": [text(SIGNS)],
    "align": [text("\\begin{align}\nr &= 0\n\\end{align}")],
    "tags": [text("<b>one</b><br>two")],
    "stars": [text("So a*b + c*d")],
    "arabic": [text("لأن المصفوفة عريضة")],
}


@pytest.fixture(scope="module")
def ta(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("written"))
    for student, answer in ANSWERS.items():
        cells = [*map(code, RIGHT), text("### Why double?\n\nSay why."), *answer]
        (root / "in" / student).mkdir(parents=True)
        content = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4})
        (root / "in" / student / "tiny.ipynb").write_text(content, "utf-8")
    (root / "in/beside/sketch.png").write_bytes(PNG)
    autograder(root, "grade", "tiny", "in", "--jobs", "1")
    return signed_in(app_for(root / "grading"), "token-a")


def answer_of(ta, student):
    page = ta.get(group_of(student, "tiny_why", "tiny")).text
    return re.search(r'(?s)class="card variant">(.*?)</section>', page)[1]


def words(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


@pytest.mark.parametrize(
    ("student", "shown"),
    [
        ("code", "666"),
        ("code", "Afterwards."),
        ("bold", "Afterwards."),
        ("prose", "It makes more, afterwards."),
        ("stars", "a*b + c*d"),
    ],
)
def test_the_group_page_has_every_word(ta, student, shown):
    assert shown in words(answer_of(ta, student))


@pytest.mark.parametrize(
    ("student", "html"), [("align", "<math"), ("tags", "<b>one</b><br>"), ("arabic", 'dir="auto"')]
)
def test_the_group_page_lays_it_out_as_jupyter_does(ta, student, html):
    assert html in answer_of(ta, student)


@pytest.mark.parametrize("student", ["pasted", "beside"])
def test_a_picture_is_shown(ta, student):
    sources = re.findall(r'<img[^>]* src="(.*?)"', answer_of(ta, student))
    assert sources == [f"data:image/png;base64,{base64.b64encode(PNG).decode()}"]


def test_different_pictures_form_two_groups(ta):
    assert handle("pasted") in answer_of(ta, "pasted")
    assert handle("other") not in answer_of(ta, "pasted")


def test_the_notebook_page_keeps_the_words_between_signs(ta):
    assert SIGNS in words(ta.get(f"/a/tiny/notebook?student={handle('signs')}").text)
