import json
import re
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure
from msgspec.structs import replace

from autograder.model.records import (
    CellError,
    CellResult,
    Doubt,
    Failure,
    FaultyLine,
    Output,
    Repair,
    RubricItem,
    Why,
)
from autograder.model.students import Submission
from autograder.reports import markup
from autograder.reports.publish import publish
from tests.classroom import MULTIPLIED, PNG, QUIZ, SECRET, give, hand_in, make_run, report, set_quiz


def test_the_report_teaches_and_holds_no_staff_text(book, tmp_path):
    run = make_run(MULTIPLIED, code="x = A @ b")
    stopped = replace(run.cells[2], error=CellError("NameError", "name 'y' is not defined", 1))
    hand_in(book, "a", replace(run, cells=(*run.cells[:2], stopped, run.cells[3])))
    give(book, "a", "solve", comment="See *lecture 3*.")
    give(book, "a", "why", items=(1,), given_to="same:1")
    publish(book, tmp_path, "quiz")
    page = report(tmp_path, "a")
    assert re.sub(r"<.*?>", "", page.split("<main>")[1]).split()[:3] == ["3.5", "/", "6"]
    for expected in (
        "x = A @ b",
        "data:image/png;base64,",
        "Has the right shape",
        "solve([2], [4])",
        "<mi>A</mi><mi>b</mi>",
        "<em>lecture 3</em>",
        "Names the residual",
        "Cell 3, line 1",
    ):
        assert expected in page
    assert not re.search(r'(src|href)="(?!data:|#)|<script', page)
    results = (tmp_path / "quiz/results/a.json").read_text("utf-8")
    assert json.loads(results)["score"] == 3.5
    assert "+2: Names the residual" in results
    assert SECRET not in page + results
    assert re.search(r"more equations than unknowns</p>\s*</div><span.*?>not awarded: 1<", page)
    assert "Not awarded (+1): Says that there are more equations" in results


def test_without_show_hidden_the_report_gives_only_the_points_of_hidden_checks(book, tmp_path):
    set_quiz(book, otter_config={})
    hand_in(book, "a", make_run(Failure("```\n>>> x == 1.8\nFalse\n```")))
    publish(book, tmp_path, "quiz")
    page = report(tmp_path, "a")
    assert "Hidden checks" in page
    assert "0 / 1.5" in page
    assert "1.8" not in page
    assert "Solves any system" not in page


@pytest.mark.parametrize(
    ("config", "told"),
    [({"points_possible": 100}, "6 points are scaled to 100"), ({"score_threshold": 0.8}, "80%")],
)
def test_the_report_explains_a_scaled_score(book, tmp_path, config, told):
    set_quiz(book, otter_config=config)
    hand_in(book, "a", make_run())
    publish(book, tmp_path, "quiz")
    assert told in report(tmp_path, "a").split("<main>")[1]


def test_the_overview_counts_mistakes_and_doubts_a_check_that_all_fail(book, tmp_path):
    for student in "abcde":
        hand_in(book, student, make_run(MULTIPLIED))
    publish(book, tmp_path, "quiz")
    page = (tmp_path / "quiz/index.html").read_text("utf-8")
    text = " ".join(re.sub(r"<.*?>", " ", page).split())
    assert re.search(r"Multiplied in “Solve it” You computed .*? multiplication\. 5 ", text)
    assert re.findall("Nearly everyone failed “(.*?)”", text) == ["Solve it"]
    assert "5 written answers to mark" in text


@pytest.mark.parametrize(
    "text",
    [
        r"$\text{<script>a</script>}$",
        r"$\href{javascript:a}{b}$",
        "[a](javascript:b)",
        "![a](http://127.0.0.1/b.png)",
        '<img src=x onerror=a><form action=b><style>*{}</style><p id="mark" style="top:0">',
        r"$\newcommand{\a}{\a\a}\a$",
        "$" + "{" * 900 + "$",
    ],
)
@pytest.mark.parametrize("html", [False, True])
def test_markdown_yields_nothing_that_runs_fetches_or_restyles(text, html):
    tags = " ".join(re.findall(r"<[^>]*>", markup.markdown(text, html)))
    assert not re.search(r"script|onerror|src|href|form\b|style\b|id=", tags)


def test_prices_and_comparisons_stay_text():
    text = "It costs $5 or $6 if a<b and c>d"
    assert markup.markdown(text) == "<p>It costs $5 or $6 if a&lt;b and c&gt;d</p>\n"


def test_highlighting_changes_no_character():
    source = 'if a < 1e-3:  # "x"\n    s = """<b>\n#""" + \'it\\\'s\' + "open'
    assert markup.code(source).striptags() == " ".join(source.split())


def test_an_svg_figure_keeps_its_drawing_and_loses_its_script(tmp_path):
    figure = Figure()
    figure.subplots().plot([0, 1])
    figure.savefig(tmp_path / "a.svg")
    drawn = (tmp_path / "a.svg").read_text("utf-8")
    armed = drawn.replace("</svg>", "<script>a()</script><g onload='a()'/></svg>")
    _, content = markup.picture(Output("svg", armed))
    uses = ElementTree.fromstring(content).findall(".//{http://www.w3.org/2000/svg}use")
    assert len(uses) == drawn.count("<use") > 0
    assert all(use.get("{http://www.w3.org/1999/xlink}href") for use in uses)
    assert b"a()" not in content


def test_a_repeated_failure_points_to_the_first(book, tmp_path):
    run = make_run(MULTIPLIED)
    solve, *others = run.questions
    checks = (*solve.checks, replace(solve.checks[1], title="Solves another", points=0))
    hand_in(book, "a", replace(run, questions=(replace(solve, checks=checks), *others)))
    publish(book, tmp_path, "quiz")
    assert "as above" in report(tmp_path, "a").partition("Solves another")[2]


def test_a_late_penalty_that_is_guessed_and_not_final(book, tmp_path):
    set_quiz(book, late={"due": "2027-01-01", "timezone": "UTC", "percent_per_day": 90})
    hand_in(book, "a", make_run(), submission=Submission("a.ipynb", late=True))
    publish(book, tmp_path, "quiz")
    assert "A late penalty will be taken" in report(tmp_path, "a")
    assert "with no time, so counted as 1 day late" in (tmp_path / "quiz/index.html").read_text(
        "utf-8"
    )


def test_a_correction_reaches_the_top_before_written_work_is_marked(book, tmp_path):
    hand_in(book, "a", make_run(MULTIPLIED))
    give(book, "a", "solve", score=2)
    publish(book, tmp_path, "quiz")
    top = re.sub(r"<.*?>", "", report(tmp_path, "a").split("<main>")[1])
    assert top.split()[:3] == ["3", "/", "3"]
    assert "with course staff’s corrections" in top


@pytest.mark.parametrize("doubts", [(), (Doubt(Why.PASSED_OVER, "A line was passed over."),)])
def test_a_total_in_doubt_is_not_called_final(book, tmp_path, doubts):
    hand_in(book, "a", replace(make_run(MULTIPLIED), doubts=doubts))
    give(book, "a", "why", items=(1,))
    publish(book, tmp_path, "quiz")
    assert ("This grade is not final" in report(tmp_path, "a")) == bool(doubts)


def test_the_report_shows_each_cell_of_a_written_answer(book, tmp_path):
    run = make_run()
    cells = (
        CellResult(4, "markdown", "![](a.png)", (Output("png", image=PNG, name="a.png"),)),
        CellResult(5, "code", "print(x)", (Output("stdout", "<printed>"),)),
    )
    why = replace(run.questions[2], written=cells)
    hand_in(book, "a", replace(run, questions=(*run.questions[:2], why)))
    publish(book, tmp_path, "quiz")
    answer = report(tmp_path, "a").partition('class="written"')[2].partition("</section>")[0]
    assert answer.count("data:image/png;base64,iVBOR") == 1
    assert "&lt;printed&gt;" in answer


def test_code_is_highlighted_across_the_lines_of_a_string():
    page = markup.code('if x < 1:  # so\n    s = """a\nfor"""')
    assert '<span class="keyword">if</span> x &lt; <span class="number">1</span>' in page
    assert '<span class="comment"># so</span>' in page
    assert '<span class="string">&#34;&#34;&#34;a\nfor&#34;&#34;&#34;</span>' in page


def repaired_run():
    run = make_run(MULTIPLIED, code="A = 1\nx = A @ b")
    fault = FaultyLine(run.questions[0].cells[0], 2, "operator", "An *operator* is wrong.")
    repair = Repair((fault,), f"x = {SECRET}", f"{SECRET} key")
    first = replace(run.questions[0], repair=repair, note="This is from a second try.")
    return replace(run, questions=(first, *run.questions[1:]))


def test_a_repair_shows_its_line_and_never_its_fix(book, tmp_path):
    hand_in(book, "a", repaired_run())
    publish(book, tmp_path, "quiz")
    page, results = report(tmp_path, "a"), (tmp_path / "quiz/results/a.json").read_text("utf-8")
    assert re.findall(r"<mark .*?>(.*)", page) == ["x = A @ b"]
    assert "line 2.</strong> An <em>operator</em>" in page
    assert r"line 2. An *operator* is wrong.\n  > x = A @ b" in results
    assert "second try" in page and "second try" in results
    assert SECRET not in page + results


def test_a_repair_is_kept_back_with_the_hidden_check_that_failed(book, tmp_path):
    set_quiz(book, otter_config={})
    hand_in(book, "a", repaired_run())
    publish(book, tmp_path, "quiz")
    assert "Where to look" not in report(tmp_path, "a")


def test_an_unmarked_answer_shows_nothing_of_the_rubric(book, tmp_path):
    hand_in(book, "a", make_run())
    give(book, "a", "why", comment="Later.")
    publish(book, tmp_path, "quiz")
    assert "more equations" not in report(tmp_path, "a")


def test_a_mark_of_format_1_shows_only_the_items_that_it_gave(book, tmp_path):
    hand_in(book, "a", make_run())
    give(book, "a", "why", items=(1,))
    publish(book, tmp_path, "quiz")
    told = report(tmp_path, "a") + (tmp_path / "quiz/results/a.json").read_text("utf-8")
    assert "Names the residual" in told
    assert "more equations" not in told


def test_full_marks_miss_no_item(book, tmp_path):
    levels = (RubricItem("All of it", 3), RubricItem("Half of it", 1.5))
    set_quiz(book, questions=(*QUIZ.questions[:2], replace(QUIZ.questions[2], rubric=levels)))
    hand_in(book, "a", make_run())
    give(book, "a", "why", items=(0,), given_to="same:1")
    publish(book, tmp_path, "quiz")
    told = report(tmp_path, "a") + (tmp_path / "quiz/results/a.json").read_text("utf-8")
    assert "All of it" in told
    assert "Half of it" not in told
