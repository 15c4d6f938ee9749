"""Markdown as Jupyter reads it, with maths as MathML. The HTML that comes out is not yet safe."""

import re
from typing import Any

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_inline import StateInline
from markupsafe import escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

LONGEST_FORMULA = 2_000

_BODY = rf"(?s:.{{1,{LONGEST_FORMULA}}}?)"
_FORMULA = re.compile(
    rf"(?P<whole>\\begin\{{(?P<name>[A-Za-z]+\*?)\}}{_BODY}\\end\{{(?P=name)\}})"
    rf"|\\?\\\((?P<inline>{_BODY})\\?\\\)"
    # \[1\] is Markdown's way to write plain brackets.
    rf"|\\?\\\[(?![\w ,.-]{{0,200}}\\\])(?P<block>{_BODY})\\?\\\]"
)
# Dollars next to digits are prices, but not in 3$\times$3.
_AMONG_DIGITS = re.compile(r"\$(?P<inline>(?=[^$]{0,200}[\\^])[^\s$][^$\n]{0,200})\$")
_CODE_OR_FORMULA = re.compile(
    rf"(?P<code>(?s:```.*?(?:```|\Z))|`[^`\n]*`|\\\$)|\$\${_BODY}\$\$|{_FORMULA.pattern}"
)
_NAMES = "|".join(sorted(nh3.ALLOWED_TAGS | {"font", "big", "tfoot", "section"}))
_ATTRIBUTE = r"""[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+)|open|hidden|nowrap|border|alt"""
# In "a<b and c>d" the words are no attributes, as they have no values.
_TAG = re.compile(rf"</?(?:{_NAMES})(?:\s+(?:{_ATTRIBUTE}))*\s*/?>|<!--{_BODY}-->", re.IGNORECASE)
_TIMES = re.compile(r"(?<=[A-Za-z0-9)\]])(\*(?=[A-Za-z0-9(])|\*\*(?=\d))")
_GREEK_CAPITAL = re.compile(r"<mi>(?=&#x003(9.|A[0-9]);)")  # upright in TeX, slanted in MathML


def _mathml(latex: str, options: dict[str, Any]) -> str:
    # A macro can expand without bound.
    if len(latex) <= LONGEST_FORMULA and not re.search(r"\\(re)?new|\\def|\\Declare", latex):
        try:
            mathml = convert(
                _plainer(latex), display="block" if options["display_mode"] else "inline"
            )
            mathml = mathml.replace("<mi>&#x0007E;</mi>", "<mo>∼</mo>")  # \sim is a relation
            mathml = mathml.replace("﹤", "&lt;")
            return _GREEK_CAPITAL.sub('<mi mathvariant="normal">', mathml)
        except Exception:  # the converter's errors share no base class
            pass
    return f"<code>{escape(latex)}</code>"


def _plainer(latex: str) -> str:
    """The same formula in the commands that the converter knows."""
    latex = re.sub(r"\\(begin|end)\{equation\*?\}|\\nonumber|\\notag|\\label\{[^{}]*\}", "", latex)
    lined_up = r"\\(begin|end)\{(?:align(?:ed)?|eqnarray|gather(?:ed)?|multline)\*?\}"
    latex = re.sub(lined_up, r"\\\1{align*}", latex)
    # The converter copies text as it is, where < would open a tag. `_mathml` puts it back.
    return re.sub(r"\\(?:text\w*|mbox)\{[^{}]*\}", lambda text: text[0].replace("<", "﹤"), latex)


def _on_one_line(found: re.Match[str]) -> str:
    """Markdown would take a formula's line that starts with + or - for an item of a list."""
    if found["code"] or re.search(r"(?<!\\)%|\n>", found[0]):
        return found[0]
    return found[0].replace("\n", " ")


def _formula(state: StateInline, silent: bool) -> bool:
    pattern = _AMONG_DIGITS if state.src[state.pos] == "$" else _FORMULA
    if not (found := pattern.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("math_inline" if found["inline"] else "math_inline_double", "math", 0)
        token.content = found["inline"] or found["whole"] or found["block"]
    state.pos = found.end()
    return True


def _times(state: StateInline, silent: bool) -> bool:
    """The stars of a*b + c*d are no emphasis."""
    if not (found := _TIMES.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _tag(state: StateInline, silent: bool) -> bool:
    if not (found := _TAG.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("html_inline", "", 0).content = found[0]
    state.pos = found.end()
    return True


def _verbatim(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Any other block of HTML is read as a paragraph, so that its maths and signs are shown."""
    opens = state.src.startswith(("<pre", "<!--"), state.bMarks[start] + state.tShift[start])
    return opens and html_block(state, start, end, silent)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # the cleaner decides, and says which picture it left out


def _parser(html: bool) -> MarkdownIt:
    parser = _Parser("commonmark", {"html": html}).enable(["table", "strikethrough"])
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_digits=False,
        double_inline=True,
        renderer=_mathml,
    )
    parser.disable("math_block")  # a formula is on one line by now, and text may follow it
    parser.inline.ruler.before("escape", "formula", _formula)
    parser.inline.ruler.before("emphasis", "times", _times)
    if html:
        parser.inline.ruler.at("html_inline", _tag)
        parser.block.ruler.at("html_block", _verbatim)
    return parser


_PARSERS = {html: _parser(html) for html in (False, True)}


def to_html(text: str, html: bool) -> str:
    """Tags stay text, unless `html` is set."""
    return str(_PARSERS[html].render(_CODE_OR_FORMULA.sub(_on_one_line, text)))
