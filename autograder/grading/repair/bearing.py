"""Which edits can have a bearing on a failed plot. Each of the others would cost a figure."""

import ast
import re
from collections.abc import Callable, Sequence

from autograder.checks.observed import Mismatch
from autograder.checks.suite import Trial
from autograder.grading.repair.code import Code, Edit
from autograder.grading.repair.edits import UNREADABLE

LABEL_SLIPS = "no_labels", "labels_elsewhere"
ONLY_NAMES = re.compile(r"[\w.\[\], ]+\.(?:set_|sup)?(?:[xy]label|title)\(")
# What writes a label, or chooses the axes that get it. Pandas and seaborn write their own.
PLACES_LABELS = re.compile(
    r"label|title|fig|subplot|show|clf|cla|close|sca\(|twin|\bax(?!is=)|\.set\("
    r"|(?<!plt)\.plot\b|\bsns\b|seaborn"
)
# The kinds of edit that change a value, and not which statements run.
OF_VALUES = {
    *("operator", "comparison", "brackets", "sign", "term", "off_by_one", "axis", "order"),
    *("transpose", "function", "constant", "missing_step"),
}


def bearing_on(trials: Sequence[Trial], source: str) -> Callable[[Edit], bool]:
    """A fix has to mend every check, so one that an edit cannot reach rules it out."""
    failed = [trial for trial in trials if trial.error and not trial.check.secret]
    failures = [trial.error for trial in failed if isinstance(trial.error, Mismatch)]
    try:
        code = Code(source)
    except UNREADABLE:
        return lambda _: False
    simple = [n for n in code.nodes if isinstance(n, ast.Expr | ast.Assign | ast.AugAssign)]
    simple = [node for node in simple if code.has_own_lines(node)]
    idle: list[ast.stmt] = []
    if any(failure.aims for failure in failures):  # its data is wrong
        idle += [node for node in simple if ONLY_NAMES.match(code.text(node))]
    if any(failure.mistake in LABEL_SLIPS for failure in failures):
        idle += _apart_from_labels(code, simple)
    spans = [code.span(node) for node in idle]
    ends = {code.span(node)[1] for trial in failed for node in _only_drawn(code, trial)}

    def bears(edit: Edit) -> bool:
        if edit.kind == "missing_return":
            return edit.patches[0][0] not in ends
        within = (any(a <= start < b for a, b in spans) for start, _, _ in edit.patches)
        return edit.kind not in OF_VALUES or not all(within)

    return bears


def _only_drawn(code: Code, trial: Trial) -> list[ast.FunctionDef]:
    """The functions whose results neither this check nor another function reads."""
    seen = trial.conversation.seen if trial.conversation else []
    drawn = {each.name for each in seen if each.drawn}
    read = {each.name for each in seen if each.args is not None and not each.drawn}
    names = (
        drawn
        - read
        - {n.id for n in code.nodes if isinstance(n, ast.Name) and code.scope[n] is not code.tree}
    )
    return [n for n in code.tree.body if isinstance(n, ast.FunctionDef) and n.name in names]


def _apart_from_labels(code: Code, simple: Sequence[ast.stmt]) -> list[ast.stmt]:
    """The statements that place no label, and give nothing to code that may."""
    own = {node.name for node in code.nodes if isinstance(node, ast.FunctionDef)}
    apart = [n for n in simple if not PLACES_LABELS.search(code.text(n)) and not _names(n) & own]
    while True:
        inside = {node for statement in apart for node in ast.walk(statement)}
        wanted = {n.id for n in code.nodes if isinstance(n, ast.Name) and n not in inside}
        kept = [node for node in apart if not _changed(node) & wanted]
        if kept == apart:
            return kept
        apart = kept


def _changed(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.Assign(targets):
            return _names(*targets)
        case ast.AugAssign(target) | ast.Expr(ast.Call(ast.Attribute(target))):
            return _names(target) - {"plt"}
    return set()


def _names(*trees: ast.AST) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
