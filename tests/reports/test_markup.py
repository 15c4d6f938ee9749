import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model.records import CellResult, Output
from autograder.reports import markup

PICTURE = Output("gif", image=b"GIF89a", name="figs/my plot.gif")


def shown(source, *pictures):
    return str(markup.prose(CellResult(1, "markdown", source, pictures)))


def read(source):
    return unescape(re.sub(r"<[^>]*>", "", shown(source))).strip()


@pytest.mark.parametrize(
    "source",
    [
        "If m<n it is wide but if m>n it is tall",
        "a<b and c>d",
        "<p and q> hold",
        "a List<int> or <class 'float'>",
        "a*b + c*d and x**2 + y**2",
        "<script>a()</script>",
        "It costs $5 or $6",
    ],
)
def test_signs_in_prose_stay(source):
    assert read(source) == source


@pytest.mark.parametrize(
    "source",
    [
        "\\begin{align}\nr &= a*b + c*d \\\\\n&= 0\n\\end{align}",
        "So:\n\\begin{equation}\na*b\n+ c*d\n\\end{equation}",
        "$$\na*b\n\n- c*d\n$$ (as above)",
        r"so \(a * b + c * d\)",
        r"so \\(a*b + c*d\\)",
        r"2$a*b \times c*d$3",
        r"\[a*b + c*d\]",
        "<center>$a*b + c*d$</center>",
        r"$a*b \text{ if m<n } c*d$",
    ],
)
def test_maths_is_typeset_with_its_stars(source):
    assert shown(source).count("<math") == 1
    assert len(re.findall("[*∗]", read(source))) == 2
    assert not re.search(r"\\|\$|<li|<em", shown(source))


def test_a_sign_in_a_formulas_text_stays():
    assert read(r"$\text{a<b}$") == "a<b"


def test_tags_and_code_are_as_in_jupyter():
    assert shown("<b>a</b><br>*b* \\[1\\]") == "<p><b>a</b><br><em>b</em> [1]</p>\n"
    assert read("```\n$$\na\n$$\n```") == "$$\na\n$$"


def test_each_paragraph_has_its_own_direction():
    assert shown("لأن x\n\n- نعم").count('dir="auto"') == 2


@pytest.mark.parametrize(
    "source",
    [
        "![](figs/my%20plot.gif)",
        "<IMG SRC='./figs/my plot.gif' width=30 style='top:0'>",
        "![a][b]\n\n[b]: /home/me/My%20Plot.gif",
        "See my plot.gif",
        "![](figs/my%20plot.gif)" * 100,
    ],
)
def test_a_picture_is_shown_once(source):
    page = shown(source, PICTURE)
    assert page.count('src="data:image/gif;base64,R0lGODlh"') == page.count("src=") == 1
    assert "<mark>" not in page


@pytest.mark.parametrize("address", ["https://example.org/a.png", "a.png", "attachment:a.png"])
def test_a_picture_that_is_not_there_is_named(address):
    for source in (f"![]({address})", f'<img src="{address}">'):
        assert address in read(source)
        assert "<img" not in shown(source)


PIECES = [*"<>\"'`$ \n", "<img src=", '"#0"', "<script>", " onerror=a ", "![", "](", ")", "</pre>"]
PIECES += ["<pre>", "<!--", "-->", "<a href=", "javascript:a", r"\text{", "}", "//a/b", " style=a"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_nothing_runs_fetches_or_restyles(source):
    from bs4 import BeautifulSoup

    for tag in BeautifulSoup(shown(source, PICTURE), "html.parser").find_all():
        assert tag.name not in ("script", "style")
        assert not {"onerror", "style", "href"} & set(tag.attrs)
        assert tag.get("src", "#").startswith(("#", "data:image/gif;"))
