"""Printing for people."""

import sys
from collections.abc import Iterable
from typing import TypeVar

import click

from autograder.model.students import Student

T = TypeVar("T")


def say(line: str) -> None:
    """A student's name or error must not steer the terminal."""
    click.echo("".join(c if c.isprintable() else " " for c in line))


def named(student: Student) -> str:
    return student.id if student.name in ("", student.id) else f"{student.id} ({student.name})"


def progress_bar(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    errors = Console(stderr=True)
    hidden = not errors.is_terminal
    return track(items, label, total, console=errors, transient=True, disable=hidden)
