"""Tells a worker that a kernel without matplotlib wanted it, so that the notebook is run again.

Imported that late, it would lack its fonts, the inline backend and our part in drawing.
"""

import mmap
import sys
from functools import cache

FOR_PLOTS = (
    "matplotlib",
    "PIL",  # with matplotlib loaded, `import PIL` is enough to use `PIL.Image`
    # A kernel would fail to read these of ours before it came to their imports.
    *("autograder.probe.figures", "autograder.probe.matplotlib_internals"),
)


@cache
def _page() -> mmap.mmap:
    """Every fork writes to the same one, a notebook's own too."""
    return mmap.mmap(-1, mmap.PAGESIZE)


def take_note() -> bool:
    """In the worker, first before it forks its parent. It leaves the next notebook nothing."""
    page = _page()
    missed, page[:] = bool(page[0]), bytes(len(page))
    return missed


def watch_imports() -> None:
    """In a kernel."""
    sys.meta_path.insert(0, _Watch())


class _Watch:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in FOR_PLOTS:
            _page()[0] = 1
            raise ImportError(f"{name} is not loaded")
