"""Has pandas print as it does under Jupyter, and not as in a terminal. Tests compare that text."""

from functools import cache
from typing import Any

from wrapt import register_post_import_hook

MAX_COLUMNS = "display.max_columns", 20


@cache
def print_as_in_jupyter() -> None:
    """Now, or whenever pandas is imported."""
    register_post_import_hook(_set_up, "pandas")


def _set_up(pandas: Any) -> None:
    # pandas asks IPython whether it has a kernel. Saying so would mislead other libraries.
    name, columns = MAX_COLUMNS
    options = pandas._config.config._registered_options
    options[name] = options[name]._replace(defval=columns)  # for `reset_option`
    pandas.set_option(name, columns)
    pandas.io.formats.console.in_ipython_frontend = lambda: True
