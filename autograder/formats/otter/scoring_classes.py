"""Otter's classes for scores and results.json, without the second that importing otter takes.

`import otter` brings pandas, nbconvert, IPython and ipywidgets, and adding up results needs none
of them. So the few files that do it are run by themselves, as copies that nothing else sees.
A process that has imported otter gets otter's own classes, as it may hand them back to otter.
"""

import builtins
import sys
from functools import cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

RESULTS, CONFIG = "test_files/__init__.py", "run/run_autograder/autograder_config.py"
BESIDE = ("abstract_test", "ok_test")  # the only parts of otter that the copies may import
UNUSED = ("nbformat", "doctest")


class _LeftOut:
    """Stands for a module that only reading or running tests needs."""

    def __getattr__(self, name: str) -> type:
        return _Unusable


class _Unusable:
    def __init__(self, *_args: object, **_kwargs: object) -> None:
        raise ImportError("This part of otter was left out, as scoring was not known to need it.")


@cache
def copy_of(file: str) -> ModuleType:
    """The module in this file of otter's, run with little of what it imports."""
    spec = find_spec("otter")
    if not (spec and spec.origin):
        raise ModuleNotFoundError("No module named 'otter'", name="otter")
    path = Path(spec.origin).parent / file

    def importing(name: str, names: Any, own: Any, wanted: Any, level: int = 0) -> object:
        if level == 1 and name in BESIDE:
            return copy_of(str(Path(file).with_name(f"{name}.py")))
        return _LeftOut() if level or name in UNUSED else __import__(name, names, own, wanted)

    # Dataclasses look a class's module up by its name.
    module = ModuleType(f"{__name__}:{file}")
    sys.modules[module.__name__] = module
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": importing}
    SourceFileLoader(module.__name__, str(path)).exec_module(module)
    return module


_has_otter = "otter.run" in sys.modules
_results = import_module("otter.test_files") if _has_otter else copy_of(RESULTS)
_config = import_module("otter.run") if _has_otter else copy_of(CONFIG)

AutograderConfig: Any = _config.AutograderConfig
GradingResults: Any = _results.GradingResults
OKTestFile: Any = _results.OKTestFile
TestCase: Any = _results.TestCase
TestCaseResult: Any = _results.TestCaseResult
TestFile: Any = _results.TestFile
