"""The section that staff have chosen, and narrowing a page to it.

The choice is in the address, and every link and form of the page carries it on. So each tab has
its own, and a form acts on the section that it showed. A page that calls `chosen`, `shows`, `ids`
or `only` gets the picker. Any other says that it is not narrowed.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from flask import Flask, g, has_request_context, request

from autograder.gradebook import accounts, assignments, shares
from autograder.intake import course_roster
from autograder.model import sections
from autograder.model.students import Student
from autograder.web.request_context import assignment, book

T = TypeVar("T")
PARAMETER = "section"


class Picker(NamedTuple):
    chosen: str
    applies: bool  # whether this page is narrowed by it
    choices: list[str]
    known: bool  # whether anyone here is in the chosen one
    kept: list[tuple[str, str]]  # the rest of the address


def chosen() -> str:
    """A section's name, NO_SECTION, or "" for everyone."""
    g.narrows = True
    return _in_address()


def shows(student: Student) -> bool:
    return sections.is_in(chosen(), student.section)


def ids(assignment_name: str = "") -> frozenset[str] | None:
    """Who is shown in this assignment, or in the one named. None stands for everyone."""
    if not (section := chosen()):
        return None
    listed = _of_class(assignment_name or assignment().name).items()
    return frozenset(student for student, own in listed if sections.is_in(section, own))


def listed() -> list[str] | None:
    """`ids` in order, as the gradebook's queries take them."""
    return None if (shown := ids()) is None else sorted(shown)


def only(rows: Iterable[T], student_id: Callable[[T], str]) -> list[T]:
    """The rows about this assignment's students who are shown."""
    shown = ids()
    return [row for row in rows if shown is None or student_id(row) in shown]


def install(app: Flask) -> None:
    app.jinja_env.globals.update(section_picker=_picker, section_title=sections.title)
    app.jinja_env.globals.update(chosen_section=_in_address)

    @app.url_defaults
    def carry_on(endpoint: str, values: dict[str, Any]) -> None:
        """A link with `section=None` leaves the section."""
        if has_request_context() and endpoint != "static" and _in_address():
            values.setdefault(PARAMETER, _in_address())


def _in_address() -> str:
    return request.args.get(PARAMETER, "")


def _of_class(name: str) -> dict[str, str]:
    known: dict[str, dict[str, str]] = g.setdefault("sections", {})
    if name not in known:
        known[name] = shares.sections(book(), name)
    return known[name]


def _picker() -> Picker:
    if not g.get("narrows"):
        return Picker(_in_address(), False, [], True, [])
    if "assignment" in g:
        texts = set(_of_class(assignment().name).values())
    else:
        texts = {own for name in assignments.names(book()) for own in _of_class(name).values()}
        texts |= {each.section for each in course_roster.members(book())}
        texts |= {each.student.section for each in accounts.everyone(book()) if each.student}
    known = not chosen() or any(sections.is_in(chosen(), text) for text in texts)
    choices = sections.choices(texts)
    if chosen() and chosen() not in choices:
        choices.append(chosen())
    kept = [pair for pair in request.args.items(multi=True) if pair[0] not in (PARAMETER, "page")]
    return Picker(chosen(), True, choices, known, kept)
