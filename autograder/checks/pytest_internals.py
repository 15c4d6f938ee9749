"""All that relies on pytest's private API or wording, for which its version is bounded."""

import re
import traceback
from collections.abc import Callable
from types import ModuleType

import pytest
from _pytest.python import async_fail
from _pytest.runner import runtestprotocol

INERT_MARKS = {"check", "copies_arguments", "parametrize"}


def run_again(item: pytest.Item) -> None:
    """Sets a test up, calls it and tears it down, without reporting it, as often as is wanted."""
    # With the session as the next item, only session-scoped fixtures live on.
    runtestprotocol(item, log=False, nextitem=item.session)  # type: ignore[arg-type]


def plain_call(item: pytest.Function, ours: ModuleType) -> Callable[[], object] | None:
    """What calls a test, if pytest would do no more than that. Its protocol outlasts most checks.

    The test may take only its parameters and the fixtures of `ours`, which have no teardown.
    """
    plugins = item.config.pluginmanager.get_plugins()
    modules = {getattr(each, "__module__", None) or each.__name__ for each in plugins if each}
    if (
        item.cls
        or any(mark.name not in INERT_MARKS for mark in item.iter_markers())
        or not all(name.startswith(("_pytest.", "autograder.checks.")) for name in modules)
    ):
        return None
    info, cases = item._fixtureinfo, item.callspec.params if hasattr(item, "callspec") else {}
    makers = {name: found[-1] for name, found in info.name2fixturedefs.items() if found}
    for name in item.fixturenames:
        home = "_pytest.python" if name in cases else ours.__name__
        if name not in makers or makers[name].func.__module__ != home:
            return None

    def call() -> None:
        values = dict(cases)

        def value_of(name: str) -> object:
            if name not in values:
                values[name] = makers[name].func(*map(value_of, makers[name].argnames))
            return values[name]

        result = item.obj(**{name: value_of(name) for name in info.argnames})
        if hasattr(type(result), "__await__") or hasattr(type(result), "__aiter__"):
            async_fail(item.nodeid)

    return call


def add_terminal_options(parser: pytest.Parser) -> None:
    """Assertion rewriting reads these options, which belong to the terminal plugin."""
    parser.addoption("--verbose", type=int, default=0)
    pytest.Config._add_verbosity_ini(parser, "test_cases", "")


def did_not_raise(error: BaseException) -> bool:
    """Whether `pytest.raises` met no exception, which only its words tell."""
    return str(error).startswith("DID NOT RAISE")


def is_no_exception(error: BaseException) -> bool:
    """Whether `pytest.raises` refused what it was told to expect."""
    frames = traceback.extract_tb(error.__traceback__)
    return bool(frames) and frames[-1].name == "_parse_exc"


def authors_lines(report: list[str]) -> list[str]:
    """Pytest's report without its frames in libraries. It marks the error's own lines with E."""
    frames = [
        "\n".join(report[number : number + 2])
        for number, line in enumerate(report)
        if re.match(r"(assignments|solutions)[/\\].*:\d+: in ", line)
    ]
    error = [line[4:] for line in report if line.startswith("E   ")]
    return [*frames[-1:], *error] if error else report[-8:]


def patched_by(monkeypatch: pytest.MonkeyPatch | None) -> list[tuple[object, str]]:
    """Each object or mapping that it has changed, with the attribute or key."""
    changes = (*monkeypatch._setattr, *monkeypatch._setitem) if monkeypatch else ()
    return [(target, str(name)) for target, name, _ in changes]
