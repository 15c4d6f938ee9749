"""Operators, functions and methods that are taken for one another."""

import ast

SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.MatMult: "@", ast.BitXor: "^", ast.BitAnd: "&", ast.BitOr: "|"},
    **{ast.LShift: "<<", ast.RShift: ">>", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"},
    **{ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.Is: "is", ast.IsNot: "is not"},
    **{ast.In: "in", ast.NotIn: "not in"},
}
# The likeliest comes first.
OPERATORS = {
    **{"+": "-,*", "-": "+,/", "*": "@,/,**,+", "/": "//,*,%,-", "//": "/,%", "%": "//,/"},
    **{"**": "*", "@": "*", "^": "**", "&": "|,and", "|": "&,or", "<<": ">>", ">>": "<<"},
    **{"<": "<=,>,>=,!=,==", "<=": "<,>=,>,==", ">": ">=,<,<=,!=,==", ">=": ">,<=,<,=="},
    **{"==": "!=,<=,>=,<,>,in", "!=": "==,<,>,not in", "is": "==,is not", "is not": "!=,is"},
    **{"in": "not in,==", "not in": "in,!="},
}
FAMILIES = """
    min max sum len; any all; sorted reversed list tuple set; int float round abs str
    append extend add; remove pop discard; index count find; find rfind; sort reverse
    keys values items; lower upper title capitalize; strip lstrip rstrip split; floor ceil round
    startswith endswith; isalpha isdigit isalnum; isupper islower; pop popleft; get pop setdefault
    union intersection difference; copy deepcopy; range enumerate; map filter
    mean sum median; std var; sum prod cumsum; argmin argmax; argmin min minimum
    argmax max maximum; sort argsort; sin cos tan; exp log sqrt; log log2 log10; abs sqrt square
    zeros ones eye; zeros_like ones_like; inv pinv transpose; det trace norm; diag trace
    dot outer multiply; hstack vstack column_stack concatenate; arange linspace; eig eigh
    rand randn; normal uniform; randint randrange; cov corrcoef; triu tril; shape size ndim
    allclose array_equal isclose; floor_divide divide; arctan arctan2; solve lstsq
    plot scatter bar; bar barh; xlabel ylabel title; set_xlabel set_ylabel set_title; xlim ylim
    set_xlim set_ylim; semilogx semilogy loglog plot; xscale yscale; axhline axvline
"""
KIN: dict[str, list[str]] = {}
for _family in map(str.split, FAMILIES.replace("\n", ";").split(";")):
    for _name in _family:
        KIN[_name] = [n for n in dict.fromkeys(KIN.get(_name, []) + _family) if n != _name]

REDUCING = {"sum", "mean", "std", "var", "min", "max", "argmin", "argmax", "median", "prod"}
WITH_AXIS = {*REDUCING, "norm", "cumsum", "all", "any", "concatenate", "stack", "sort", "diff"}
KEYWORDS = {
    **dict.fromkeys(("sorted", "sort"), ("reverse=True", "key=lambda each: each[1]", "key=len")),
    **dict.fromkeys(("min", "max"), ("key=lambda each: each[1]", "key=len", "default=0")),
    **dict.fromkeys(("std", "var"), ("ddof=1",)),
    **{"cov": ("rowvar=False", "bias=True"), "hist": ("density=True",), "enumerate": ("1",)},
    **{"svd": ("full_matrices=False",), "vander": ("increasing=True",), "get": ("0",)},
    **{"pop": ("0",), "round": ("1", "2"), "choice": ("replace=False",)},
}
# Methods that change their list and give None, with the expression that gives a new one.
IN_PLACE = {
    "sort": "sorted({owner}{comma}{arguments})",
    "reverse": "{owner}[::-1]",
    "append": "{owner} + [{arguments}]",
    "extend": "{owner} + {arguments}",
}
