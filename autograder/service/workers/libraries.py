"""The well-known libraries that are imported once a worker, rather than once a notebook."""

from collections.abc import Iterable

from autograder.model.records import Notebook
from autograder.notebooks.code import imports

# A fixed list, as these are imported outside the sandbox on a student's say-so. A family is
# imported whole, so that few different sets of them are ever wanted.
FAMILIES = {
    "pandas": "pandas pandas.plotting._matplotlib",  # which `DataFrame.plot` imports
    "scipy.linalg": "scipy scipy.linalg",  # a tenth of scipy, and often all that is used
    "scipy": """scipy.integrate scipy.interpolate scipy.optimize scipy.signal
        scipy.sparse scipy.spatial scipy.special scipy.stats""",
    "sklearn": """sklearn sklearn.cluster sklearn.datasets sklearn.decomposition sklearn.ensemble
        sklearn.linear_model sklearn.metrics sklearn.model_selection sklearn.neighbors
        sklearn.pipeline sklearn.preprocessing sklearn.svm sklearn.tree""",
    "seaborn": "seaborn",
    "statsmodels": "statsmodels.api statsmodels.formula.api",
    "sympy": "sympy",
    "networkx": "networkx",
}
# What each imports anyway. Notebooks that differ only in naming these share a warm parent.
BUILT_ON = {
    "scipy": ["scipy.linalg"],
    **{name: ["pandas", "scipy.linalg", "scipy"] for name in ("sklearn", "seaborn", "statsmodels")},
}


def wanted_by(sources: Iterable[str]) -> frozenset[str]:
    """The names of the families that this code imports."""
    named = FAMILIES.keys() & {_family(each.module) for text in sources for each in imports(text)}
    return frozenset(named.union(*(BUILT_ON.get(name, ()) for name in named)))


def _family(module: str) -> str:
    parts = module.split(".")
    return "scipy.linalg" if parts[:2] == ["scipy", "linalg"] else parts[0]


def wanted_in(notebook: Notebook) -> frozenset[str]:
    return wanted_by(cell.source for cell in notebook.cells if cell.kind == "code")


def modules_of(families: frozenset[str]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(FAMILIES[name].split()) for name in FAMILIES if name in families)
