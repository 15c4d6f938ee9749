"""What `grader` shows: HTML in a notebook, whose own MathJax sets the maths, and else text."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from math import fsum
from pathlib import Path
from textwrap import indent
from typing import Any

from jinja2 import Environment, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from autograder.checks.shown import quoted
from autograder.model.failure_text import example_pictures, example_rows, example_text, plain
from autograder.model.receipt import Receipt, with_zone
from autograder.model.records import CheckResult, Failure, FailureKind, Question
from autograder.selfcheck.dry_run_findings import Findings
from autograder.selfcheck.public_results import Checked
from autograder.selfcheck.submission_zip import Export

# These read well on a light theme and on a dark one.
GREEN, RED, AMBER, GREY = "#2e9e5b", "#e0524d", "#c98a00", "#888888"
SIGNS = {"passed": ("✓", GREEN), "failed": ("✗", RED), "skipped": ("–", GREY)}
NEEDS_MORE = "Not tried, as it needs a check above to pass."
FIRST_STEPS = {
    FailureKind.NOT_DEFINED: (
        "Run the cell that holds your answer, and see that it ends without an error."
    ),
    FailureKind.PLACEHOLDER: "Put your answer in place of the `...`, and run that cell again.",
}
SINCE_SAVED = "Anything typed since then is not in it."
MAX_NAMES = 12


@dataclass(frozen=True, repr=False)
class Display:
    text: str
    html: Markup

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return str(self.html)


def of_question(checked: Checked, by_hand: float = 0) -> Display:
    """`by_hand` is what the question's hand-marked part is worth."""
    name = checked.question.id
    parts = [Display(f"{name}: {checked.tally}", _html().headline(checked.tally, name))]
    told: set[tuple[str, str]] = set()
    for check in checked.checks:
        reasons = [*_explanation(check, told), *_printed(check)]
        text = [f"  {SIGNS[check.outcome][0]} {check.title}"]
        text += [indent(reason.text, "      ") for reason in reasons]
        body = [_html().prose(check.title), *(reason.html for reason in reasons)]
        parts.append(Display("\n".join(text), _html().check(_sign(check.outcome), body)))
    if checked.unchecked:
        note = f"{_still_unchecked([checked])} Grading decides those."
        parts.append(Display(note, _html().footnote(note)))
    if by_hand:
        note = f"Staff mark {by_hand:g} more point{'s' * (by_hand != 1)} by hand."
        parts.append(Display(note, _html().footnote(note)))
    return _joined(SIGNS[checked.outcome][1], parts)


def of_all(results: Sequence[Checked]) -> Display:
    failing = [each for each in results if each.outcome == "failed"]
    parts = _overview(results, "")
    if failing:
        parts.append(_prose(f'For details, run `grader.check("{failing[0].question.id}")`.'))
    return _joined(RED if failing else GREEN, parts)


def of_export(export: Export, findings: Findings) -> Display:
    failing = [each for each in findings.results if each.outcome == "failed"]
    warnings = [*export.warnings, *findings.warnings]
    before, after = ("Made ", ", but see below.") if warnings or failing else ("Hand in ", ".")
    parts = [
        Display(f"{before}{export.path}{after}", _html().download(before, export.path.name, after)),
        _contents(export),
        *(_labelled("Warning", warning, AMBER) for warning in warnings),
        *(_labelled("Note", note, GREY) for note in (*export.notes, *findings.notes)),
    ]
    if findings.results:
        parts.append(Display("", _html().gap()))
        parts += _overview(findings.results, "Run from the top, as in grading, ")
    parts += [of_question(each) for each in failing if each.question.id not in findings.unanswered]
    return _joined(RED if failing else AMBER if warnings else GREEN, parts)


def of_receipt(receipt: Receipt, export: Export) -> Display:
    whose = f" for {receipt.student}" if receipt.student else ""
    arrival = f"attempt {receipt.attempt} arrived on {with_zone(receipt.arrived)}"
    parts = [
        _headline(f"Handed in{whose}: {arrival}."),
        _prose(f"Receipt `{receipt.id}`, digest `{receipt.digest}`."),
        _contents(export),
        *_to_mend(export.warnings, export.notes),
    ]
    return _joined(AMBER if export.warnings else GREEN, parts)


def of_result(receipt: Receipt, questions: Sequence[Question]) -> Display:
    """What the course server's run of the public checks found."""
    checks = {question.id: question.checks for question in receipt.questions}
    results = [Checked(q, checks.get(q.id, ())) for q in questions if checks]
    failing = [each for each in results if each.outcome == "failed"]
    parts = [Display(f"Warning: {w}", _html().warning(w, AMBER)) for w in receipt.warnings]
    if receipt.state == "queued":
        parts.append(_prose("It is not checked yet. Open your link in a browser for the result."))
    elif results:
        parts += _overview(results, "On the course server, ")
    parts += map(of_question, failing)
    if receipt.state == "checked" and not receipt.counts:
        parts.append(_labelled("Warning", "This is not the attempt that counts.", AMBER))
    if (left := receipt.attempts_left) is not None:
        parts.append(_prose(f"You have {left} attempt{'s' * (left != 1)} left."))
    is_clean = results and receipt.counts and not receipt.warnings
    return _joined(RED if failing else GREEN if is_clean else AMBER, parts)


def of_trial(findings: Findings) -> Display | None:
    """What a dry run adds to the course server's result, if anything."""
    parts = _to_mend(findings.warnings, findings.notes)
    return _joined(AMBER if findings.warnings else GREY, parts) if parts else None


def _to_mend(warnings: Sequence[str], notes: Sequence[str]) -> list[Display]:
    """An export's advice, for a student who submits: exporting again would hand nothing in."""
    return [
        _labelled(label, text.replace("export again", "submit again"), colour)
        for label, texts, colour in (("Warning", warnings, AMBER), ("Note", notes, GREY))
        for text in texts
    ]


def _contents(export: Export) -> Display:
    notebook, *others = map(quoted, export.names[:MAX_NAMES])
    more = [f"{len(export.names) - MAX_NAMES} more"] * (len(export.names) > MAX_NAMES)
    also = f", and {', '.join(others + more)}" if others else ""
    saved = f"{datetime.fromtimestamp(export.saved.time):%d %b at %H:%M:%S}"
    return _prose(f"It holds {notebook} as saved on {saved}{also}. {SINCE_SAVED}")


def _headline(text: str) -> Display:
    return Display(text, _html().headline(text))


def _overview(results: Sequence[Checked], opening: str) -> list[Display]:
    passing = sum(each.outcome == "passed" for each in results)
    tried = sum(bool(each.checks) for each in results)
    headline = f"{opening}{passing} of {tried} questions pass their public checks"
    width = max(len(each.question.id) for each in results)
    text, rows = [], []
    for each in results:
        left = f"{each.unchecked:g} of {each.question.points:g} points unchecked"
        left += " (extra credit)" * each.question.extra_credit
        sign = SIGNS[each.outcome][0]
        text.append(f"  {sign} {each.question.id:{width}}  {each.tally}; {left}")
        rows.append([_sign(each.outcome), _html().code(each.question.id), each.tally, left])
    written = fsum(each.unchecked for each in results if each.question.manual)
    hidden = fsum(each.unchecked for each in results if not each.question.manual)
    shares = {"hidden checks decide": hidden, "staff mark": written}
    said = " and ".join(f"{who} {points:g}" for who, points in shares.items() if points)
    return [
        _headline(headline),
        Display("\n".join(text), _html().table(rows)),
        *([_prose(f"{_still_unchecked(results)[:-1]}: {said}.")] if said else []),
    ]


def _joined(colour: str, parts: Sequence[Display]) -> Display:
    return Display("\n".join(p.text for p in parts), _html().card(colour, [p.html for p in parts]))


def _explanation(check: CheckResult, told: set[tuple[str, str]]) -> Iterator[Display]:
    """`told` holds what the checks above have said, so that a hint is given once."""
    if check.outcome == "passed":
        return
    failure = check.failure or Failure(NEEDS_MORE)
    yield Display(plain(failure.message), _html().message(failure.message))
    if example := failure.example:
        drawn = {label: b64encode(svg.encode()) for label, svg in example_pictures(example).items()}
        rows = {label: text for label, text in example_rows(example).items() if label not in drawn}
        yield Display(example_text(example), _html().example(rows, drawn, example.yours))
    hint = failure.hint or FIRST_STEPS.get(failure.kind, "")
    if hint and (failure.mistake, hint) not in told:
        told.add((failure.mistake, hint))
        yield _labelled("Hint", hint, AMBER)


def _printed(check: CheckResult) -> Iterator[Display]:
    if check.printed:
        html = _html().printed(check.printed, check.outcome != "passed")
        yield Display(f"Your code printed:\n{indent(check.printed, '  ')}", html)


def _still_unchecked(results: Sequence[Checked]) -> str:
    left = fsum(each.unchecked for each in results)
    total = fsum(each.question.points for each in results)
    return f"{left:g} of {total:g} point{'s' * (total != 1)} still unchecked."


def _prose(text: str) -> Display:
    return Display(plain(text), _html().prose(text))


def _labelled(label: str, text: str, colour: str) -> Display:
    return Display(f"{label}: {text}", _html().labelled(label, text, colour))


def _sign(outcome: str) -> Any:
    return _html().sign(outcome, *SIGNS[outcome])


@cache
def _html() -> Any:
    """The macros of display.html."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    markdown.use(dollarmath_plugin, allow_labels=False, double_inline=True, renderer=_for_mathjax)
    markdown.add_render_rule("paragraph_open", _without_margin)
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.filters["markdown"] = lambda text: Markup(markdown.render(text))
    return environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).module


def _for_mathjax(latex: str, options: dict[str, Any]) -> str:
    return escape(f"$${latex}$$" if options["display_mode"] else rf"\({latex}\)")


def _without_margin(renderer: Any, tokens: Any, position: int, *rest: Any) -> Any:
    tokens[position].attrSet("style", "margin:0")
    return renderer.renderToken(tokens, position, *rest)
