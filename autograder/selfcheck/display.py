"""What `grader` shows: HTML in a notebook, whose own MathJax sets the maths, and else text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from html import escape
from math import fsum
from textwrap import indent
from urllib.parse import quote

import mistune

from autograder.checks.shown import quoted
from autograder.model.records import CheckResult, Failure
from autograder.selfcheck.dry_run_findings import Findings
from autograder.selfcheck.public_results import Checked
from autograder.selfcheck.submission_zip import Export

# These read well on a light theme and on a dark one.
GREEN, RED, AMBER, GREY = "#2e9e5b", "#e0524d", "#c98a00", "#888888"
SIGNS = {"passed": ("✓", GREEN), "failed": ("✗", RED), "skipped": ("–", GREY)}
NEEDS_MORE = "Not tried, as it needs a check above to pass."
FIRST_STEPS = {
    "not_defined": "Run the cell that holds your answer, and see that it ends without an error.",
    "placeholder": "Put your answer in place of the `...`, and run that cell again.",
}
SINCE_SAVED = "Anything typed since then is not in it."
MAX_NAMES = 12
CELL = "text-align:left;vertical-align:top;padding:.15em 1.2em .15em 0;border:0;background:none"

_markdown = mistune.create_markdown(escape=True, plugins=["math", "table"])


@dataclass(frozen=True, repr=False)
class Display:
    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


def of_question(checked: Checked) -> Display:
    text = [f"{checked.question.id}: {checked.tally}"]
    html = [f"<div><strong>{_code(checked.question.id)}: {checked.tally}</strong></div>"]
    told: set[tuple[str, str]] = set()
    for check in checked.checks:
        parts = list(_explanation(check, told))
        text.append(f"  {SIGNS[check.outcome][0]} {check.title}")
        text += [indent(part.text, "      ") for part in parts]
        body = _prose(check.title).html + "".join(part.html for part in parts)
        html.append(
            f'<div style="display:flex;gap:.6em;margin-top:.4em">{_sign(check.outcome)}'
            f'<div style="min-width:0">{body}</div></div>'
        )
    if checked.unchecked:
        note = _prose(f"{_still_unchecked([checked])} Grading decides those.", "opacity:.7")
        text.append(note.text)
        html.append(f'<div style="margin-top:.4em">{note.html}</div>')
    return Display("\n".join(text), _card(SIGNS[checked.outcome][1], html))


def of_all(results: Sequence[Checked]) -> Display:
    failing = [each for each in results if each.outcome == "failed"]
    parts = _overview(results, "")
    if failing:
        parts.append(_prose(f'For details, run `grader.check("{failing[0].question.id}")`.'))
    return _joined(RED if failing else GREEN, parts)


def of_export(export: Export, findings: Findings) -> Display:
    name = export.path.name
    link = f'<a href="{quote(name)}" download="{escape(name)}">{escape(name)}</a>'
    failing = [each for each in findings.results if each.outcome == "failed"]
    warnings = [*export.warnings, *findings.warnings]
    lead = "Made {}, but see below." if warnings or failing else "Hand in {}."
    notebook, *others = map(quoted, export.names[:MAX_NAMES])
    more = [f"{len(export.names) - MAX_NAMES} more"] * (len(export.names) > MAX_NAMES)
    also = f", and {', '.join(others + more)}" if others else ""
    saved = f"{datetime.fromtimestamp(export.saved.time):%d %b at %H:%M:%S}"
    parts = [
        Display(lead.format(export.path), f"<div><strong>{lead.format(link)}</strong></div>"),
        _prose(f"It holds {notebook} as saved on {saved}{also}. {SINCE_SAVED}"),
        *(_labelled("Warning", warning, AMBER) for warning in warnings),
        *(_labelled("Note", note, GREY) for note in (*export.notes, *findings.notes)),
    ]
    if findings.results:
        parts.append(Display("", '<div style="height:.6em"></div>'))
        parts += _overview(findings.results, "Run from the top, as in grading, ")
    parts += [of_question(each) for each in failing if each.question.id not in findings.unanswered]
    return _joined(RED if failing else AMBER if warnings else GREEN, parts)


def _overview(results: Sequence[Checked], opening: str) -> list[Display]:
    passing = sum(each.outcome == "passed" for each in results)
    tried = sum(bool(each.checks) for each in results)
    headline = f"{opening}{passing} of {tried} questions pass their public checks"
    width = max(len(each.question.id) for each in results)
    text, rows = [], []
    for each in results:
        left = f"{each.unchecked:g} of {each.question.points:g} points unchecked"
        sign = SIGNS[each.outcome][0]
        text.append(f"  {sign} {each.question.id:{width}}  {each.tally}; {left}")
        rows.append([_sign(each.outcome), _code(each.question.id), each.tally, left])
    written = fsum(each.unchecked for each in results if each.question.manual)
    hidden = fsum(each.unchecked for each in results if not each.question.manual)
    shares = {"hidden checks decide": hidden, "staff mark": written}
    said = " and ".join(f"{who} {points:g}" for who, points in shares.items() if points)
    return [
        Display(headline, f"<div><strong>{headline}</strong></div>"),
        Display("\n".join(text), _table(rows)),
        *([_prose(f"{_still_unchecked(results)[:-1]}: {said}.")] if said else []),
    ]


def _joined(colour: str, parts: Sequence[Display]) -> Display:
    return Display("\n".join(p.text for p in parts), _card(colour, [p.html for p in parts]))


def _explanation(check: CheckResult, told: set[tuple[str, str]]) -> Iterator[Display]:
    """`told` holds what the checks above have said, so that a hint is given once."""
    if check.outcome == "passed":
        return
    failure = check.failure or Failure(NEEDS_MORE)
    yield _prose(failure.message, "opacity:.85")
    if example := failure.example:
        values = {"Input": example.call, "Yours": example.yours, "Expected": example.expected}
        shown = {label: value for label, value in values.items() if value}
        lines = [f"{f'{label}:':10}{indent(v, ' ' * 10).lstrip()}" for label, v in shown.items()]
        yield Display("\n".join(lines), _table([[k, _code(v)] for k, v in shown.items()]))
    hint = failure.hint or FIRST_STEPS.get(failure.mistake, "")
    if hint and (failure.mistake, hint) not in told:
        told.add((failure.mistake, hint))
        yield _labelled("Hint", hint, AMBER)


def _still_unchecked(results: Sequence[Checked]) -> str:
    left = fsum(each.unchecked for each in results)
    total = fsum(each.question.points for each in results)
    return f"{left:g} of {total:g} point{'s' * (total != 1)} still unchecked."


def _prose(text: str, style: str = "") -> Display:
    html = str(_markdown(text)).replace("<p>", '<p style="margin:0">')
    plain = "\n".join(line for line in text.splitlines() if not line.startswith("```"))
    return Display(plain, f'<div style="{style}">{html}</div>')


def _labelled(label: str, text: str, colour: str) -> Display:
    style = f"margin-top:.4em;padding:.3em .7em;border-radius:4px;background:{colour}22"
    return Display(f"{label}: {text}", _prose(f"**{label}:** {text}", style).html)


def _sign(outcome: str) -> str:
    sign, colour = SIGNS[outcome]
    return f'<strong style="color:{colour}" title="{outcome}">{sign}</strong>'


def _code(text: str) -> str:
    return f'<code style="white-space:pre-wrap;background:none;padding:0">{escape(text)}</code>'


def _table(rows: Sequence[Sequence[str]]) -> str:
    cells = ("".join(f'<td style="{CELL}">{cell}</td>' for cell in row) for row in rows)
    body = "".join(f'<tr style="background:none">{row}</tr>' for row in cells)
    return f'<table style="margin:.3em 0;font-size:1em;table-layout:auto;border:0">{body}</table>'


def _card(colour: str, parts: Sequence[str]) -> str:
    style = f"border-left:4px solid {colour};padding:.5em 1em;max-width:52em;line-height:1.5"
    return f'<div style="{style};margin:.3em 0;background:{colour}10">{"".join(parts)}</div>'
