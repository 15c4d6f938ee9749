"""The templates, and the filters that every page shares."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from autograder.model.failure_text import example_pictures, repaired
from autograder.model.points import number
from autograder.model.records import PICTURES, Counterexample, Output
from autograder.reports import markup
from autograder.reports.compiled_templates import CompiledTemplates

TEMPLATES = Path(__file__).with_name("templates")


def add_filters(environment: Environment) -> None:
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.tests["picture"] = lambda output: output.kind in PICTURES
    environment.filters.update(
        points=_points,
        exactly=number,
        count_of=_count_of,
        markdown=markup.markdown,
        prose=markup.prose,
        html=markup.html,
        code=markup.code,
        marked_code=markup.marked_code,
        example_pictures=_example_pictures,
        repaired=repaired,
        clip=markup.clip,
        sentence=markup.sentence,
        check_list=_check_list,
        data_url=markup.data_url,
    )


def render(template: str, **values: object) -> bytes:
    return _environment().get_template(template).render(values).encode()


def macros(template: str) -> Any:
    return _environment().get_template(template).module


def get_ready() -> None:
    """Does what is slow in the first report only, for a caller that has to wait anyway."""
    markup.code("pass")
    markup.markdown("$x$")
    for name in (environment := _environment()).list_templates():
        environment.get_template(name)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        auto_reload=False,
        bytecode_cache=CompiledTemplates(__file__),
        undefined=StrictUndefined,
    )
    add_filters(environment)
    return environment


@lru_cache(maxsize=1024)
def _check_list(checks: tuple[object, ...]) -> Markup:
    """Drawn once for all who passed a question, or failed it alike."""
    return Markup(_environment().get_template("checks.html").render(checks=checks))


def _example_pictures(example: Counterexample) -> dict[str, Output]:
    return {label: Output("svg", svg) for label, svg in example_pictures(example).items()}


@cache
def _points(points: float | None) -> str:
    return "–" if points is None else number(round(points, 2))


def _count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
