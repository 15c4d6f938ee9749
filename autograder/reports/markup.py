"""Untrusted text, Markdown, HTML and pictures, made safe to put in a page."""

import re
from base64 import b64encode
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from html import unescape
from itertools import groupby
from typing import Any
from urllib.parse import unquote

import nh3
from markupsafe import Markup, escape
from pygments.token import Comment, Keyword, Number, Operator, String

from autograder.model.records import PICTURES, CellResult, Output
from autograder.reports.jupyter_markdown import to_html

LONGEST_TEXT = 50_000
LINES_AROUND = 40  # a marked one
LONGEST_HIGHLIGHTED = 2000  # of one line or string. Some of the lexer's patterns are quadratic

_STYLES = {  # the classes in base.css
    Comment: "comment",
    String: "string",
    Number: "number",
    Keyword: "keyword",
    Operator.Word: "keyword",
}

_MATH_TAGS = """math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle
    msub msubsup msup mtable mtd mtext mtr munder munderover"""
_MATH_ATTRIBUTES = """accent columnalign display displaystyle fence form linethickness lspace
    mathvariant maxsize minsize movablelimits rspace stretchy"""
_SVG_TAGS = """svg g defs use symbol path rect circle ellipse line polyline polygon text tspan image
    clipPath linearGradient radialGradient stop marker pattern"""
_SVG_ATTRIBUTES = """id href viewBox width height x y x1 x2 y1 y2 cx cy r rx ry dx dy d points
    transform style fill fill-opacity stroke stroke-width stroke-dasharray opacity clip-path offset
    stop-color font-size font-family text-anchor marker-end patternUnits"""


def _own_pictures_only(tag: str, attribute: str, value: str) -> str | None:
    """A fetched picture would tell its host who is reading, and would not work offline."""
    if attribute == "src" or (attribute == "href" and tag != "a"):
        return value if value.startswith(("data:image/png;", "data:image/jpeg;", "#")) else None
    return None if attribute == "href" and not value.startswith(("http:", "https:")) else value


_HTML = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"area", "map", "nav", "header", "footer"} | set(_MATH_TAGS.split()),
    attributes={
        "a": {"href"},
        "img": {"src", "alt", "width"},
        "*": {"dir"},
        "ol": {"start"},
        "td": {"colspan", "rowspan"},
        "th": {"colspan", "rowspan"},
        **{tag: set(_MATH_ATTRIBUTES.split()) for tag in _MATH_TAGS.split()},
        "mspace": {"width"},
    },
    attribute_filter=_own_pictures_only,
    url_schemes={"http", "https", "data"},
)
_SVG = nh3.Cleaner(
    tags=set(_SVG_TAGS.split()),
    clean_content_tags={"script", "style", "metadata", "title"},
    attributes={"*": set(_SVG_ATTRIBUTES.split())},
    attribute_filter=_own_pictures_only,
    url_schemes={"data"},
)
_SVG_ROOT = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'

_IMG = re.compile(r"""<img\b(?:"[^"]*"|'[^']*'|[^"'<>])*>""", re.IGNORECASE)
_IMG_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_BLOCK = re.compile(r"<(p|[ou]l|h[1-6]|blockquote|table|div)>")

_TERMINAL_CODE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|\(B)?")
_TICKED = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
# What may be wider than a phone. With the focus on it, the arrow keys scroll it.
_WIDE = re.compile(r'<(table\b|math(?=[^>]*display="block"|(?:(?!</math>).){400}))', re.DOTALL)


def clip(text: str, limit: int = LONGEST_TEXT) -> str:
    """Cut to length, and without a terminal's colour codes."""
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n… {len(text) - limit:,} more characters are not shown"


def sentence(text: str, limit: int = 2000) -> Markup:
    """Plain text in which only `code` is set apart, so that a file's name keeps its * and _."""
    return Markup(_TICKED.sub(r"<code>\1</code>", str(escape(clip(text, limit)))))


@lru_cache(maxsize=4096)
def markdown(text: str, html: bool = False) -> Markup:
    """With $maths$ as MathML. Tags stay text, unless `html` asks for them as Jupyter shows them."""
    return Markup(_page(text, html, ()))


def prose(cell: CellResult) -> Markup:
    """A Markdown cell with each of its pictures: where the text puts it, or else at the end."""
    pictures = [output for output in cell.outputs if output.kind in PICTURES]
    if not pictures:
        return markdown(cell.source, True)
    left = dict(enumerate(pictures))

    def filled(tag: re.Match[str]) -> str:
        output = left.pop(int(tag[1]), None)  # once, or a short text could make a huge page
        return f'<img src="{data_url(output)}"' if output else "<img"

    page = _page(cell.source, True, tuple(output.name for output in pictures))
    page = re.sub(r'<img src="#(\d{1,9})"', filled, page)
    rest = (f'<p><img src="{data_url(o)}" alt="{escape(o.name)}"></p>' for o in left.values())
    return Markup(page + "".join(rest))


def _page(text: str, html: bool, pictures: tuple[str, ...]) -> str:
    page = _IMG.sub(lambda tag: _image(tag[0], pictures), to_html(clip(text), html))
    page = _WIDE.sub(r'<\1 tabindex="0"', _HTML.clean(page))
    return _BLOCK.sub(r'<\1 dir="auto">', page) if _RIGHT_TO_LEFT.search(text) else page


def _image(tag: str, pictures: tuple[str, ...]) -> str:
    """The tag with the picture's number for an address, or a note that there was a picture."""
    given = {name.lower(): unescape("".join(value)) for name, *value in _IMG_ATTRIBUTE.findall(tag)}
    address = unquote(given.get("src", ""))
    if address.startswith(("data:image/png;", "data:image/jpeg;")):
        return tag
    path = address.replace("\\", "/").removeprefix("./")
    last = path.partition("?")[0].rpartition("/")[2].casefold()
    alike = [name for name in pictures if name.rpartition("/")[2].casefold() == last]
    if name := path if path in pictures else next(iter(alike), ""):
        width = f' width="{given["width"]}"' if given.get("width", "").isdecimal() else ""
        return (
            f'<img src="#{pictures.index(name)}" alt="{escape(given.get("alt") or name)}"{width}>'
        )
    remote = address.lower().startswith(("http:", "https:", "//"))
    why = "on the web, which is not fetched" if remote else "that is missing or cannot be shown"
    named = " ".join(filter(None, (given.get("alt"), address[:300])))
    return f"<mark>A picture {why}: {escape(named)}</mark>"


def html(text: str) -> Markup:
    return Markup(_HTML.clean(clip(text)))


@lru_cache(maxsize=4096)
def code(source: str) -> Markup:
    source = clip(source).strip("\n")
    return Markup(f'<pre class="code">{"".join(map(_highlighted, _lexed_apart(source)))}</pre>')


def code_line(line: str) -> Markup:
    return Markup(_highlighted(line))


def marked_code(source: str, marked: Collection[int]) -> Markup:
    """Numbered from 1, with these lines marked. Far from any of them, lines are left out."""
    rows = []
    for number, line in enumerate(source.rstrip().split("\n"), start=1):
        distance = min(abs(number - each) for each in marked)
        if distance <= LINES_AROUND + 1:
            tag = "span" if distance else "mark"
            text = _highlighted(line[:LONGEST_HIGHLIGHTED]) if distance <= LINES_AROUND else "…"
            rows.append(f'<{tag} class="line" data-line="{number}">{text}\n</{tag}>')
    return Markup(f'<pre class="code numbered">{"".join(rows)}</pre>')


def _lexed_apart(source: str) -> Iterator[str]:
    """Each line, or the lines of one long string. Lexing is slow, and a class shares many."""
    piece = ""
    for line in source.splitlines(keepends=True):
        piece += line
        if not (piece.count('"""') % 2 or piece.count("'''") % 2 or line.endswith("\\\n")):
            yield piece
            piece = ""
    yield piece


@lru_cache(maxsize=16384)
def _highlighted(source: str) -> str:
    if len(source) > LONGEST_HIGHLIGHTED:
        return escape(source)
    tokens = _lexer().get_tokens_unprocessed(source)
    runs = groupby(tokens, key=lambda token: _style(token[1]))
    texts = ((style, escape("".join(token[2] for token in run))) for style, run in runs)
    return "".join(f'<span class="{s}">{text}</span>' if s else text for s, text in texts)


@cache
def _lexer() -> Any:
    from pygments.lexers.python import PythonLexer  # slow to load

    return PythonLexer()


@cache
def _style(token: Any) -> str:
    return next((style for kind, style in _STYLES.items() if token in kind), "")


def picture(output: Output) -> tuple[str, bytes]:
    """The media type and content, for an <img> only: nothing runs or is fetched inside one."""
    if output.kind != "svg":
        return f"image/{output.kind}", output.image
    drawing = _SVG.clean(output.text).replace("&nbsp;", " ").replace("<svg", _SVG_ROOT, 1)
    return "image/svg+xml", drawing.strip().encode()


def data_url(output: Output) -> Markup:
    media_type, content = picture(output)
    return Markup(f"data:{media_type};base64,{b64encode(content).decode()}")
