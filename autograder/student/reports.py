"""What `grader` shows: HTML in a notebook, whose own MathJax sets the maths, and else text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from math import fsum
from textwrap import indent
from typing import NamedTuple
from urllib.parse import quote

import mistune

from autograder.checks.shown import quoted
from autograder.records import CheckResult, Failure, Question
from autograder.student.hand_in import Export

# These read well on a light theme and on a dark one.
GREEN, RED, AMBER, GREY = "#2e9e5b", "#e0524d", "#c98a00", "#888888"
SIGNS = {"passed": ("✓", GREEN), "failed": ("✗", RED), "skipped": ("–", GREY)}
NEEDS_MORE = "Not tried, as it needs a check above to pass."
FIRST_STEPS = {
    "not_defined": "Run the cell that holds your answer, and see that it ends without an error.",
    "placeholder": "Put your answer in place of the `...`, and run that cell again.",
}
CELL = "text-align:left;vertical-align:top;padding:.15em 1.2em .15em 0;border:0;background:none"

_markdown = mistune.create_markdown(escape=True, plugins=["math", "table"])


@dataclass(frozen=True, repr=False)
class Report:
    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


class Checked(NamedTuple):
    question: Question
    checks: tuple[CheckResult, ...]

    @property
    def passed(self) -> list[CheckResult]:
        return [check for check in self.checks if check.outcome == "passed"]

    @property
    def unchecked(self) -> float:
        return max(0, round(self.question.points - fsum(c.points for c in self.checks), 6))

    @property
    def outcome(self) -> str:
        if not self.checks:
            return "skipped"
        return "passed" if len(self.passed) == len(self.checks) else "failed"

    @property
    def tally(self) -> str:
        if not self.checks:
            return "marked by staff" if self.question.manual else "no public checks"
        plural = "s" * (len(self.checks) > 1)
        return f"{len(self.passed)} of {len(self.checks)} public check{plural} passed"


def of_question(checked: Checked) -> Report:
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
    return Report("\n".join(text), _card(SIGNS[checked.outcome][1], html))


def of_all(results: Sequence[Checked]) -> Report:
    failing = [each for each in results if each.outcome == "failed"]
    tried = sum(bool(each.checks) for each in results)
    headline = f"{tried - len(failing)} of {tried} questions pass their public checks"
    width = max(len(each.question.id) for each in results)
    text, rows = [headline], []
    for each in results:
        left = f"{each.unchecked:g} of {each.question.points:g} points unchecked"
        sign = SIGNS[each.outcome][0]
        text.append(f"  {sign} {each.question.id:{width}}  {each.tally}; {left}")
        rows.append([_sign(each.outcome), _code(each.question.id), each.tally, left])
    written = fsum(each.unchecked for each in results if each.question.manual)
    hidden = fsum(each.unchecked for each in results if not each.question.manual)
    shares = {"hidden checks decide": hidden, "staff mark": written}
    said = " and ".join(f"{who} {points:g}" for who, points in shares.items() if points)
    notes = [f"{_still_unchecked(results)[:-1]}: {said}."] if said else []
    if failing:
        notes.append(f'For details, run `grader.check("{failing[0].question.id}")`.')
    html = [f"<div><strong>{headline}</strong></div>", _table(rows)]
    html += [_prose(note).html for note in notes]
    return Report("\n".join(text + notes), _card(RED if failing else GREEN, html))


def of_export(export: Export) -> Report:
    name = export.path.name
    link = f'<a href="{quote(name)}" download="{escape(name)}">{escape(name)}</a>'
    notebook, *others = map(quoted, export.names)
    also = f", and {', '.join(others)}" if others else ""
    parts = [_prose(f"It holds {notebook} as saved on {export.saved:%d %b at %H:%M:%S}{also}.")]
    parts += [_labelled("Warning", warning, AMBER) for warning in export.warnings]
    lead = "Made {}, but see below." if export.warnings else "Hand in {}."
    return Report(
        "\n".join([lead.format(export.path), *(part.text for part in parts)]),
        _card(
            AMBER if export.warnings else GREEN,
            [f"<div><strong>{lead.format(link)}</strong></div>", *(part.html for part in parts)],
        ),
    )


def _explanation(check: CheckResult, told: set[tuple[str, str]]) -> Iterator[Report]:
    """`told` holds what the checks above have said, so that a hint is given once."""
    if check.outcome == "passed":
        return
    failure = check.failure or Failure(NEEDS_MORE)
    yield _prose(failure.message, "opacity:.85")
    if example := failure.example:
        values = {"Input": example.call, "Yours": example.yours, "Expected": example.expected}
        shown = {label: value for label, value in values.items() if value}
        lines = [f"{f'{label}:':10}{indent(v, ' ' * 10).lstrip()}" for label, v in shown.items()]
        yield Report("\n".join(lines), _table([[k, _code(v)] for k, v in shown.items()]))
    hint = failure.hint or FIRST_STEPS.get(failure.mistake, "")
    if hint and (failure.mistake, hint) not in told:
        told.add((failure.mistake, hint))
        yield _labelled("Hint", hint, AMBER)


def _still_unchecked(results: Sequence[Checked]) -> str:
    left = fsum(each.unchecked for each in results)
    total = fsum(each.question.points for each in results)
    return f"{left:g} of {total:g} point{'s' * (total != 1)} still unchecked."


def _prose(text: str, style: str = "") -> Report:
    html = str(_markdown(text)).replace("<p>", '<p style="margin:0">')
    plain = "\n".join(line for line in text.splitlines() if not line.startswith("```"))
    return Report(plain, f'<div style="{style}">{html}</div>')


def _labelled(label: str, text: str, colour: str) -> Report:
    style = f"margin-top:.4em;padding:.3em .7em;border-radius:4px;background:{colour}22"
    return Report(f"{label}: {text}", _prose(f"**{label}:** {text}", style).html)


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
    return f'<div style="{style};background:{colour}10">{"".join(parts)}</div>'
