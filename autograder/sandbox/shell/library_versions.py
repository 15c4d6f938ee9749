"""What libraries had in the versions that students still run, or have on other systems."""

import sys
from collections.abc import Callable
from types import CodeType, FrameType, ModuleType

import numpy

# Old names for the very same thing.
NUMPY_RENAMED: dict[str, object] = {kind.__name__: kind for kind in (int, float, complex, str)}
NUMPY_RENAMED |= {"object": object} | {
    old: getattr(numpy, new)
    for new, names in {
        "trapezoid": "trapz",
        "nan": "NaN NAN",
        "inf": "Inf Infinity infty PINF",
        "float64": "float_",
        "complex128": "complex_ cfloat",
        "bool_": "bool8",
        "str_": "unicode_",
        "bytes_": "string_",
        "prod": "product",
        "cumprod": "cumproduct",
        "all": "alltrue",
        "any": "sometrue",
        "round": "round_",
        "vstack": "row_stack",
        "asmatrix": "mat",
    }.items()
    for old in names.split()
    if hasattr(numpy, new)
}
# The lists below are meant to hold all that these have gained or lost, so any other name is a slip.
FULLY_LISTED = ("numpy", "numpy.linalg", "matplotlib.pyplot")
# By the module that had the name, or by the library and class.
NAMES = {
    "numpy": """in1d math asscalar alen msort asfarray NINF rank trapezoid MachAr typeDict loads
        ndfromtxt mafromtxt set_numeric_ops fv pv npv irr mirr pmt ipmt ppmt rate nper unicode long
        ulong bool int0 uint0 str0 bytes0 void0 object0 warnings os sys dual matlib distutils
        chararray float96 float128 complex192 complex256 AxisError ComplexWarning RankWarning
        VisibleDeprecationWarning ModuleDeprecationWarning TooHardError acos acosh asin asinh atan
        atan2 atanh astype bitwise_count bitwise_invert bitwise_left_shift bitwise_right_shift
        concat cumulative_prod cumulative_sum isdtype matrix_transpose matvec permute_dims pow
        strings unique_all unique_counts unique_inverse unique_values unstack vecdot vecmat""",
    "numpy.linalg": """linalg cross diagonal matmul matrix_norm matrix_transpose outer svdvals
        tensordot trace vecdot vector_norm""",
    "numpy.ndarray": "ptp itemset newbyteorder tostring mT device to_device",
    "numpy.matrix": "itemset newbyteorder tostring",
    "numpy.float64": "ptp itemset newbyteorder tostring",
    "pandas": "np datetime value_counts Int64Index Float64Index Panel scatter_matrix",
    "pandas.DataFrame": """append applymap iteritems ix as_matrix mad lookup get_value set_value
        swapaxes first last bool pad backfill""",
    "pandas.Series": "append iteritems ix as_matrix mad is_monotonic ravel view nonzero bool",
    "scipy": "array zeros ones arange linspace pi sqrt exp log sin cos dot mean interp random",
    "scipy.integrate": "simps trapz cumtrapz romberg quadrature",
    "scipy.linalg": "pinv2 tri tril triu kron",
    "scipy.misc": "derivative face ascent imread imresize comb factorial logsumexp",
    "scipy.signal": "gaussian hann hanning hamming blackman cwt ricker",
    "scipy.special": "sph_harm lpn",
    "scipy.stats": "binom_test itemfreq median_absolute_deviation",
    "scipy.csr_matrix": "A H",
    "scipy.csc_matrix": "A H",
    "matplotlib.cm": "get_cmap register_cmap",
    "matplotlib.pyplot": """register_cmap plot_date hold ishold over spectral plotfile colors
        colormaps plotting ecdf grouped_bar pie_label""",
    "matplotlib.QuadContourSet": "collections",
    "matplotlib.Axes3D": "w_xaxis w_yaxis w_zaxis",
    "sklearn.CountVectorizer": "get_feature_names",
    "sklearn.TfidfVectorizer": "get_feature_names",
    "sklearn.OneHotEncoder": "get_feature_names",
    "sklearn.PolynomialFeatures": "get_feature_names",
    "networkx": "from_numpy_matrix to_numpy_matrix info read_gpickle",
    "collections": "Iterable Mapping MutableMapping Sequence Callable",
    "itertools": "batched",
    "math": "sumprod fma",
    "time": "clock",
    "inspect": "getargspec formatargspec",
    "fractions": "gcd",
    "random": "binomialvariate",
    "statistics": "kde kde_random",
    "os": "startfile add_dll_directory process_cpu_count",
    "ctypes": "windll WinDLL",
    "asyncio": "WindowsSelectorEventLoopPolicy WindowsProactorEventLoopPolicy",
}
# By the function that took the argument.
KEYWORDS = {
    "fillna": "method downcast",
    "read_csv": "delim_whitespace error_bad_lines warn_bad_lines squeeze date_parser",
    "to_datetime": "infer_datetime_format",
    "groupby": "axis",
    "hist": "normed",
    "histogram": "normed",
    "histogram2d": "normed",
    "histogramdd": "normed",
    "reshape": "newshape",
    "corrcoef": "bias ddof",
    "save": "fix_imports",
    "array2string": "style",
    "nanpercentile": "interpolation",
    "nanquantile": "interpolation",
    "pinv": "rtol",
    "matrix_rank": "rtol",
    "cholesky": "upper",
    "boxplot": "labels tick_labels orientation",
    "percentile": "interpolation",
    "quantile": "interpolation",
    "gca": "projection",
    "grid": "b",
    "stem": "use_line_collection",
    "solve": "sym_pos",
    "eigh": "eigvals turbo",
    "cg": "tol",
    "gmres": "tol",
    "mean_squared_error": "squared",
    "OneHotEncoder": "sparse",
    "LinearRegression": "normalize",
    "Ridge": "normalize",
    "Lasso": "normalize",
    "LogisticRegression": "multi_class",
    "AgglomerativeClustering": "affinity",
    "TSNE": "n_iter",
}


def restore_numpy_names(is_students: Callable[[FrameType], bool]) -> None:
    """Only for the notebook's own code, as libraries tell numpy's version by what it lacks."""
    real = vars(numpy)["__getattr__"]

    def find(name: str) -> object:
        if name in NUMPY_RENAMED and is_students(sys._getframe(1)):
            return NUMPY_RENAMED[name]
        return real(name)

    vars(numpy)["__getattr__"] = find


def name_elsewhere(error: AttributeError) -> str:
    """The missing name in full, if another version has it. A misspelt one is the student's."""
    kind = error.obj if isinstance(error.obj, type) else type(error.obj)
    owner = f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"
    if isinstance(error.obj, ModuleType):
        owner = error.obj.__name__
    expired = vars(numpy).get("__expired_attributes__", ()) if owner == "numpy" else ()
    is_known = error.name in (*NAMES.get(owner, "").split(), *expired)
    return f"{owner}.{error.name}" if is_known else ""


def keyword_elsewhere(code: CodeType) -> str:
    """A call in this code with an argument that only another version takes."""
    passed = {word for words in code.co_consts if isinstance(words, tuple) for word in words}
    calls = ((name, word) for name in code.co_names for word in KEYWORDS.get(name, "").split())
    return next((f"{name}({word}=...)" for name, word in calls if word in passed), "")
