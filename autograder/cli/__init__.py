"""The `autograder` command. Each command imports what it needs when it runs, so help is quick."""

import atexit
import gc
import io
import sqlite3
import sys
from importlib import import_module

import click

from autograder import __version__
from autograder.model.errors import Problem
from autograder.sandbox.roomy_stack import roomy_stack

COMMANDS = (
    *("demo", "grade", "review", "serve", "links", "lti", "export", "similarity", "backup"),
    *("verify", "build", "init", "new", "doctor"),
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    @roomy_stack
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Problem as problem:
            click.echo(f"Error: {problem}", err=True)
            sys.exit(problem.exit_status)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error
        except sqlite3.OperationalError as error:
            raise click.ClickException(
                f"gradebook.sqlite: {error}. Finished results are kept: "
                "mend the cause and run the same command again."
            ) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Grade Jupyter notebooks with hidden pytest checks. Run it in a course folder."""
    # Most objects come from imports and stay, so they are seldom walked, and not again at the end.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show every name
