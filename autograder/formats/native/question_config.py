"""The keys of a master's `# BEGIN QUESTION` cell, and which of them go together."""

import math
import re
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
import yaml

from autograder.formats.config import check_keys
from autograder.model.errors import Problem
from autograder.model.records import Record, RubricItem

UNQUOTED_TEXT = re.compile(r"""\btext: +[^\s"']""")
QUOTE_IT = 'Rubric text with a comma or a colon needs quotes: {text: "Says why, in words", ...}.'
FOR_CHOICES = ("choose", "partial_credit", "hints")
MAX_OPTIONS = 26


class QuestionConfig(Record, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]
    points: Annotated[float, msgspec.Meta(ge=0)]
    defines: tuple[str, ...] = ()
    manual: bool = False
    plot: bool = False
    rubric: tuple[RubricItem, ...] = ()
    manual_points: Annotated[float, msgspec.Meta(ge=0)] = 0  # of `points`
    extra_credit: bool = False
    follow_through: bool = True  # an earlier wrong answer costs nothing here
    options: tuple[str, ...] = ()
    choose: Literal["one", "several"] = "one"
    partial_credit: bool = False
    hints: dict[str, str] = msgspec.field(default_factory=dict)

    @property
    def automatic_points(self) -> float:
        return round(self.points - self.manual_points, 9)


def read_question_config(source: str) -> QuestionConfig:
    """Raises Problem, without the place."""
    try:
        written = msgspec.convert(_parsed(source) or {}, dict[str, object])
        check_keys(written, QuestionConfig.__struct_fields__)
        # As typed: YAML would make a number of the option 1, and a truth value of `no`.
        for key in written.keys() & {"options", "hints"}:
            written[key] = yaml.load(source, yaml.BaseLoader)[key]
        if not isinstance(written.get("options", []), list):
            raise Problem("list the options' labels, as in `options: [a, b, c]`.")
        if written.get("choose", "one") not in ("one", "several"):
            raise Problem("write `choose: one` or `choose: several`.")
        config = msgspec.convert(written, QuestionConfig)
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        cut_short = isinstance(error, yaml.YAMLError) or "$.rubric" in str(error)
        advice = f"\n{QUOTE_IT}" if cut_short and UNQUOTED_TEXT.search(source) else ""
        raise Problem(f"{error}{advice}") from error
    _check_points(config)
    if "options" in written:
        _check_options(config)
    elif stray := [key for key in FOR_CHOICES if key in written]:
        raise Problem(f"`{stray[0]}` is for multiple choice. Add `options: [a, b, c]`.")
    return config


def _parsed(source: str) -> object:
    """The parser in C is ten times as quick, and that in Python says better what is wrong."""
    if yaml.__with_libyaml__:
        with suppress(yaml.YAMLError, UnicodeError):
            return yaml.load(source, yaml.CSafeLoader)
    return yaml.safe_load(source)


def _check_points(config: QuestionConfig) -> None:
    if config.manual and config.manual_points:
        raise Problem(
            "`manual: true` has staff mark all the points, and `manual_points` only some. "
            "Remove one of the two."
        )
    if config.manual_points and config.manual_points >= config.points:
        raise Problem(
            f"`manual_points` is a part of `points`, and must be less than {config.points:g}. "
            "Raise `points`, or write `manual: true` to mark it all by hand."
        )
    in_rubric = math.fsum(item.points for item in config.rubric if item.points > 0)
    by_hand = config.manual_points or config.points
    if config.rubric and not math.isclose(in_rubric, by_hand):
        text = f"the rubric adds up to {in_rubric:g}, not {by_hand:g} points."
        if not (config.manual or config.manual_points):
            text += f" To mark a part by hand, add `manual_points: {in_rubric:g}`."
        raise Problem(text)


def _check_options(config: QuestionConfig) -> None:
    options = config.options
    if config.manual:
        raise Problem(
            "multiple choice is checked automatically. Remove `manual: true`, or give "
            "`manual_points` for a part that is marked by hand."
        )
    if len(config.defines) != 1:
        raise Problem("name the one variable that holds the choice, as in `defines: [answer]`.")
    if not 2 <= len({option.casefold() for option in options}) == len(options) <= MAX_OPTIONS:
        raise Problem(f"give 2 to {MAX_OPTIONS} options, which differ in more than their case.")
    if odd := [option for option in options if not option.isalnum()]:
        raise Problem(
            f"the option '{odd[0]}' is not a label. List letters, numbers or single words, as in "
            "`options: [a, b, c]`, and put their text in the question's Markdown."
        )
    check_keys(config.hints, options, "the hint's option ")
    if config.partial_credit and config.choose == "one":
        raise Problem("`partial_credit` needs `choose: several`. Add that, or remove it.")
