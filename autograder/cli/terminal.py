"""Printing for people. Students' text is never read as markup."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    errors = Console(stderr=True)
    hidden = not errors.is_terminal
    return track(items, label, total, console=errors, transient=True, disable=hidden)
