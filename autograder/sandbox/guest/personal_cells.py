"""Leaves a template's fork as if it had run a student's own cells in place of their stand-ins."""

import linecache
from typing import Any


def put_in_place(shell: Any, sources: dict[str, str]) -> None:
    """`sources` has each cell's text, by its stand-in's."""
    if not sources:
        return
    _set_names(shell.user_ns, sources)
    for stand_in, source in sources.items():
        _rewrite_history(shell, stand_in, source)


def _set_names(namespace: dict[str, Any], sources: dict[str, str]) -> None:
    """IPython sets `_i7` just before cell 7 runs, so the names after it were set later."""
    in_order: dict[str, Any] = {}
    for name, value in namespace.items():
        in_order[name] = value
        if name[:2] == "_i" and name[2:].isdigit() and value in sources:
            exec(sources[value], {}, in_order)
    namespace.clear()
    namespace.update(in_order)


def _rewrite_history(shell: Any, stand_in: str, source: str) -> None:
    history = shell.history_manager
    code_before, code = shell.transform_cell(stand_in), shell.transform_cell(source)
    raw, parsed = source.rstrip("\n"), code.rstrip("\n")
    at = history.input_hist_raw.index(stand_in)
    history.input_hist_raw[at], history.input_hist_parsed[at] = raw, parsed
    history.db_input_cache[:] = [
        (entry[0], parsed, raw) if entry[2] == stand_in else entry
        for entry in history.db_input_cache
    ]
    for name in ("_i00", "_i", "_ii", "_iii"):
        if getattr(history, name) == stand_in:
            setattr(history, name, raw)
    for names in (shell.user_ns, shell.user_ns_hidden):
        texts = ((name, value) for name, value in names.items() if type(value) is str)
        names.update({name: raw for name, text in texts if text == stand_in})
    for file, entry in list(linecache.cache.items()):
        if len(entry) > 1 and entry[0] == len(code_before) and "".join(entry[2]) == code_before:
            linecache.cache[file] = len(code), None, code.splitlines(keepends=True), file
