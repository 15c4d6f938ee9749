"""CPython keeps frames in blocks of 16 KB, and maps and unmaps one at each crossing of its end.

Matplotlib and imports cross it hundreds of times.
"""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def roomy_stack(function: F) -> F:
    """Its frame claims half of a large block, which leaves the other half to all that it calls."""
    function.__code__ = function.__code__.replace(co_stacksize=2**15)
    return function
