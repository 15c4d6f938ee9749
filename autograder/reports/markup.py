"""Untrusted text, Markdown, HTML and pictures, made safe to put in a page."""

import keyword
import re
from base64 import b64encode
from functools import lru_cache
from typing import Any

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from autograder.records import Output

LONGEST_TEXT = 50_000
LONGEST_FORMULA = 2_000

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
        "img": {"src", "alt"},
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

_GREEK_CAPITAL = re.compile(r"<mi>(?=&#x003(9.|A[0-9]);)")  # upright in TeX, slanted in MathML


def _mathml(latex: str, options: dict[str, Any]) -> str:
    # A macro can expand without bound.
    if len(latex) <= LONGEST_FORMULA and not re.search(r"\\(re)?new|\\def|\\Declare", latex):
        try:
            latex = re.sub(r"\\(begin|end)\{aligned\}", r"\\\1{align*}", latex)
            mathml = convert(latex, display="block" if options["display_mode"] else "inline")
            mathml = mathml.replace("<mi>&#x0007E;</mi>", "<mo>∼</mo>")  # \sim is a relation
            return _GREEK_CAPITAL.sub('<mi mathvariant="normal">', mathml)
        except Exception:  # the converter's errors share no base class
            pass
    return f"<code>{escape(latex)}</code>"


def _parser(html: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": html}).enable("table")
    return parser.use(dollarmath_plugin, allow_digits=False, double_inline=True, renderer=_mathml)


_PARSERS = {html: _parser(html) for html in (False, True)}


def clip(text: str, limit: int = LONGEST_TEXT) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n… {len(text) - limit:,} more characters are not shown"


@lru_cache(maxsize=4096)
def markdown(text: str, html: bool = False) -> Markup:
    """With $maths$ as MathML. Tags stay text, unless `html` asks for them as Jupyter shows them."""
    return Markup(_HTML.clean(_PARSERS[html].render(clip(text))))


def html(text: str) -> Markup:
    return Markup(_HTML.clean(clip(text)))


# Pygments would take longer over a notebook than all the rest of its report.
_TOKEN = re.compile(
    r"(?P<comment>#.*)"
    r"""|(?P<string>(?P<quotes>"{3}|'{3})[\s\S]*?(?P=quotes)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)"""
    rf"|\b(?:(?P<keyword>{'|'.join(keyword.kwlist)})|(?P<number>\d[\d_.]*(?:e-?\d+)?))\b"
)


@lru_cache(maxsize=4096)
def code(source: str) -> Markup:
    source, parts, end = clip(source).strip("\n"), [], 0
    for token in _TOKEN.finditer(source):
        before, end = source[end : token.start()], token.end()
        parts.append(f'{escape(before)}<span class="{token.lastgroup}">{escape(token[0])}</span>')
    return Markup(f'<pre class="code">{"".join(parts)}{escape(source[end:])}</pre>')


def picture(output: Output) -> tuple[str, bytes]:
    """The media type and content, for an <img> only: nothing runs or is fetched inside one."""
    if output.kind != "svg":
        return f"image/{output.kind}", output.image
    drawing = _SVG.clean(output.text).replace("&nbsp;", " ").replace("<svg", _SVG_ROOT, 1)
    return "image/svg+xml", drawing.strip().encode()


def data_url(output: Output) -> Markup:
    media_type, content = picture(output)
    return Markup(f"data:{media_type};base64,{b64encode(content).decode()}")
