"""Imports libraries in a parent, and does there what is slow only on their first use."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

FIRST_USES = {
    "pandas": """
import io, pandas
table = pandas.read_csv(io.StringIO("a,b\\n1.5,x\\n2.5,y"))
repr(table), table._repr_html_(), repr(table.groupby("b")["a"].mean())
""",
    "sklearn.linear_model": """
from sklearn.linear_model import LinearRegression
LinearRegression().fit([[0], [1]], [0, 1]).predict([[2]])
""",
}


def preload(modules: Sequence[str]) -> None:
    # A library that is missing or broken fails again in the cell that wants it.
    for module in modules:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            import_module(module)
    for module in modules:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            exec(FIRST_USES.get(module, ""), {})
