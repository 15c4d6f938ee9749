"""The well-known libraries that are imported once a worker, rather than once a notebook."""

import re
import sys
from collections.abc import Sequence

from autograder.formats.protocol import LoadedAssignment
from autograder.model.records import Notebook
from autograder.notebooks.code import imports, libraries_imported
from autograder.sandbox.start_options import PYPLOT

PLOTS = "matplotlib"
PLOTTING = re.compile(r"plot|plt|pylab|seaborn|\.hist\b")
# These too need matplotlib, or something that comes with it.
NEAR_PLOTTING = re.compile(r"InlineBackend|%config|mpl_toolkits|dendrogram|\bPIL\b")
NEVER_PLOT = sys.stdlib_module_names | {"autograder", "numpy", "otter", "pytest", "scipy"}

# A fixed list, as these are imported outside the sandbox on a student's say-so. A family is
# imported whole, so that few different sets of them are ever wanted.
FAMILIES = {
    PLOTS: PYPLOT,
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
    **{name: [PLOTS] for name in ("pandas", "sympy", "networkx")},
    **{
        name: [PLOTS, "pandas", "scipy.linalg", "scipy"]
        for name in ("sklearn", "seaborn", "statsmodels")
    },
}


def usual_for(loaded: LoadedAssignment) -> frozenset[str]:
    """The families that every notebook finds. Any library that we do not know may plot."""
    code = [*loaded.all_code, *(cell.source for cell in loaded.given_cells if cell.kind == "code")]
    usual = wanted_by([*loaded.sources, *loaded.opening_code])
    if loaded.kernel_module or _speaks_of_plots(code) or libraries_imported(code) - NEVER_PLOT:
        return usual | {PLOTS}
    return usual


def wanted_by(sources: Sequence[str]) -> frozenset[str]:
    """The names of the families that this code imports."""
    named = FAMILIES.keys() & {_family(each.module) for text in sources for each in imports(text)}
    if _speaks_of_plots(sources):
        named.add(PLOTS)
    return frozenset(named.union(*(BUILT_ON.get(name, ()) for name in named)))


def to_preload(usual: frozenset[str]) -> list[str]:
    """The modules of these families, but matplotlib, which a parent has from its start."""
    return [module for family in modules_of(usual - {PLOTS}) for module in family]


def _speaks_of_plots(sources: Sequence[str]) -> bool:
    return any(PLOTTING.search(text) or NEAR_PLOTTING.search(text) for text in sources)


def _family(module: str) -> str:
    parts = module.split(".")
    return "scipy.linalg" if parts[:2] == ["scipy", "linalg"] else parts[0]


def wanted_in(notebook: Notebook) -> frozenset[str]:
    return wanted_by([cell.source for cell in notebook.cells if cell.kind == "code"])


def modules_of(families: frozenset[str]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(FAMILIES[name].split()) for name in FAMILIES if name in families)
