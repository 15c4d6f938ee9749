"""Fonts are read from memory. From a file, FreeType makes system calls for every glyph.

Such a font has no descriptor, so one that a parent has opened also serves its forks.
"""

import io
import threading
from functools import lru_cache
from typing import Any
from unittest.mock import patch

from matplotlib import font_manager

_open_font: Any = vars(font_manager)["_get_font"].__wrapped__
_opening = threading.Lock()


class _Loaded(io.BytesIO):
    name: object  # which a font gives as its `fname`, by which a PDF embeds it


def install() -> None:
    vars(font_manager)["_get_font"] = _get_font


@lru_cache(64)
def _get_font(*args: Any, **kwargs: Any) -> Any:
    """Given a file object, a font would have no `fname`. Given a path, it calls `io.open`."""
    with _opening:
        open_file, ours = io.open, threading.get_ident()

        def load(path: Any, *how: Any, **options: Any) -> Any:
            file = open_file(path, *how, **options)
            if how != ("rb",) or threading.get_ident() != ours:
                return file
            with file:
                loaded = _Loaded(file.read())
                loaded.name = file.name
            return loaded

        with patch.object(io, "open", load):
            return _open_font(*args, **kwargs)
