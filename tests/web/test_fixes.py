import re

from msgspec.structs import replace

from tests.classroom import hand_in, make_run
from tests.tiny import QUADRUPLE, VALUE
from tests.web.client import app_for, group_of, signed_in


def test_a_fix_in_a_helper_shows_the_line_that_goes_and_the_one_that_comes(grade, book, tmp_path):
    helper = "def scaled(n):\n    return n / 2"
    graded = grade(VALUE, helper, "def double(n):\n    return scaled(n)", QUADRUPLE).questions[1]
    run = make_run(graded.failure, graded.answer)
    solve = replace(run.questions[0], repair=graded.repair)
    hand_in(book, "a", replace(run, questions=(solve, *run.questions[1:])))
    page = signed_in(app_for(tmp_path), "token-a").get(group_of("a", "solve")).text
    assert re.findall(r'"(removed|added)">(.*?)<', page) == [
        ("removed", "    return n / 2"),
        ("added", "    return n * 2"),
    ]
