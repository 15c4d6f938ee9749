"""All use of pytest's private API. pyproject.toml bounds its version for this file's sake."""

import pytest
from _pytest.runner import runtestprotocol


def run_again(item: pytest.Item) -> None:
    """Sets a test up, calls it and tears it down, without reporting it, as often as is wanted."""
    # With the session as the next item, only session-scoped fixtures live on.
    runtestprotocol(item, log=False, nextitem=item.session)  # type: ignore[arg-type]


def add_terminal_options(parser: pytest.Parser) -> None:
    """Assertion rewriting reads these options, which belong to the terminal plugin."""
    parser.addoption("--verbose", type=int, default=0)
    pytest.Config._add_verbosity_ini(parser, "test_cases", "")
