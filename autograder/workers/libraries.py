"""The well-known libraries that are imported once a worker, rather than once a notebook."""

from collections.abc import Iterable

from autograder.notebooks.code import imported_words
from autograder.records import Notebook

# A fixed list, as these are imported outside the sandbox on a student's say-so.
WELL_KNOWN = """
    pandas seaborn sympy networkx statsmodels.api statsmodels.formula.api mpl_toolkits.mplot3d
    scipy scipy.integrate scipy.interpolate scipy.linalg scipy.optimize scipy.signal scipy.sparse
    scipy.spatial scipy.special scipy.stats
    sklearn sklearn.cluster sklearn.datasets sklearn.decomposition sklearn.ensemble
    sklearn.linear_model sklearn.metrics sklearn.model_selection sklearn.neighbors
    sklearn.pipeline sklearn.preprocessing sklearn.svm sklearn.tree
"""


def wanted_by(sources: Iterable[str]) -> frozenset[str]:
    words = imported_words(sources)
    return frozenset(name for name in WELL_KNOWN.split() if words.issuperset(name.split(".")))


def wanted_in(notebook: Notebook) -> frozenset[str]:
    return wanted_by(cell.source for cell in notebook.cells if cell.kind == "code")
