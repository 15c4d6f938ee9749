"""A name or argument that a library lacks may be another version's, unless it is a plain slip."""

import dis
import inspect
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib import import_module
from types import ModuleType, TracebackType

from autograder.probe.unfinished import is_slip
from autograder.sandbox.shell.failed_call import call_at, look_up
from autograder.sandbox.shell.library_versions import FULLY_LISTED

# What students try on an array or a table, taking it for one of Python's own kinds.
OF_PLAIN_VALUES = {name for kind in (list, dict, set, str) for name in dir(kind)}
OF_PLAIN_VALUES |= {"len", "length", "push"}
# A method's owner is sought among these if it is the result of another call.
USUAL_OWNERS = {
    "pandas": ("DataFrame", "Series"),
    "pandas.core.groupby": ("DataFrameGroupBy", "SeriesGroupBy"),
    "matplotlib.axes": ("Axes",),
}


def unknown_name(error: AttributeError) -> str:
    """The missing name in full, if it was asked of a library or of one of its objects."""
    owner, name = error.obj, error.name or "_"
    kind = owner if isinstance(owner, type) else type(owner)
    home = owner.__name__ if isinstance(owner, ModuleType) else str(kind.__module__)
    if name.startswith("_") or not _is_library(home) or home in FULLY_LISTED:
        return ""
    if isinstance(owner, ModuleType):
        return "" if _is_slip(name, dir(owner)) else f"{home}.{name}"
    usual = {each for usual_owner in _usual_owners() for each in dir(usual_owner)}
    # Such as `values` of an array, or `columns` of a series.
    if name in OF_PLAIN_VALUES | usual or _is_slip(name, dir(owner)):
        return ""
    return f"{home.partition('.')[0]}.{kind.__name__}.{name}"


def unknown_argument(step: TracebackType) -> str:
    """The call that failed at this step, if it gives a library an argument that it lacks."""
    if (call := call_at(step)) is None:
        return ""
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    words = [each.arg for each in call.keywords if each.arg]
    if word := next((word for word in words if word in _handed_on(step)), ""):
        return f"{name}({word}=...)"
    try:
        callees = [look_up(call.func, step.tb_frame)]
    except (LookupError, AttributeError):
        callees = [getattr(owner, name) for owner in _usual_owners() if hasattr(owner, name)]
    signatures = list(_signatures(callees))
    if signatures and all(_needs_names(each, len(call.args)) for each in signatures):
        return f"{name}() with {len(call.args)} unnamed arguments"
    parameters = [each for signature in signatures for each in signature]
    # Behind `**kwargs` the error may be about something else.
    if not parameters or any(each.kind is each.VAR_KEYWORD for each in parameters):
        return ""
    taken = {each.name for each in parameters}
    for word in words:
        # Arguments are often renamed by an underscore alone.
        if word not in taken and (word.replace("_", "") in taken or not _is_slip(word, taken)):
            return f"{name}({word}=...)"
    return ""


def _signatures(callees: list[object]) -> Iterator[list[inspect.Parameter]]:
    for callee in callees:
        home = str(getattr(callee, "__module__", ""))
        if callable(callee) and _is_library(home) and home not in FULLY_LISTED:
            with suppress(TypeError, ValueError):
                parameters = inspect.signature(callee).parameters.values()
                yield [each for each in parameters if each.name != "self"]


def _needs_names(parameters: list[inspect.Parameter], unnamed: int) -> bool:
    """Libraries come to insist on the names of arguments that they once took in order."""
    kinds = [each.kind for each in parameters]
    by_name = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter.VAR_POSITIONAL not in kinds and by_name in kinds[:unnamed]


def _handed_on(step: TracebackType) -> Collection[str]:
    """The keywords that a library passed on as `**kwargs`, if that call is the one that failed."""
    while step.tb_next:
        step = step.tb_next
    frame = step.tb_frame
    is_unpacking = dis.opname[frame.f_code.co_code[step.tb_lasti]] == "CALL_FUNCTION_EX"
    if not is_unpacking or not _is_library(frame.f_globals.get("__name__", "")):
        return ()
    return frame.f_locals.get("kwargs") or ()


def _is_library(module: str) -> bool:
    top = sys.modules.get(module.partition(".")[0])
    return "-packages" in str(getattr(top, "__file__", ""))


def _usual_owners() -> Iterator[type]:
    with suppress(ImportError):  # a kernel that lacks it is replaced by one that has it
        import_module("matplotlib.axes")
    for module, names in USUAL_OWNERS.items():
        if module in sys.modules:
            yield from (getattr(sys.modules[module], name) for name in names)


def _is_slip(word: str, known: Collection[str]) -> bool:
    return any(is_slip(word, each) for each in known)
