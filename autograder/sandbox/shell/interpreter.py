"""IPython as a notebook's kernel sets it up, with outputs kept rather than sent."""

import ast
import random
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy.random
from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from autograder.model.records import CellError
from autograder.notebooks.code import parse
from autograder.probe.cell_plots import CellPlots
from autograder.probe.namespace import cell_file, describe, missing_name, places
from autograder.probe.pandas_display import print_as_in_jupyter
from autograder.sandbox.messages import ANY_NAME, RunCell
from autograder.sandbox.shell import library_versions, stand_ins
from autograder.sandbox.shell.cell_output import Capture, Stream
from autograder.sandbox.shell.home_paths import HomePaths
from autograder.sandbox.shell.obstacles import is_students, obstacle_in
from autograder.sandbox.shell.plain_cells import Transformers, may_await
from autograder.sandbox.shell.skip_home_statements import PassingOver

# Under Jupyter an event loop is always running. Here one is only for a cell that looks for it.
WANTS_A_LOOP = re.compile(r"^(?:\w+ *= *)?asyncio\.(create_task|get_running_loop)\(", re.MULTILINE)


class Shell(InteractiveShell):
    capture = Capture(0)
    plots = CellPlots()
    code_file = ""
    cell_number = lines_above = 0
    statement: ast.stmt | None = None  # the one that is running
    inside: tuple[str, int] | None = (
        None  # the notebook that `%run` is running, and from which line
    )
    passing_over: PassingOver
    home_paths: HomePaths

    def run(self, request: RunCell, into: Capture | None = None) -> Capture:
        lines_above = request.first_line - 1 + request.blank_lines
        self.cell_number, self.lines_above = request.number, lines_above
        self.code_file = cell_file(request.number, lines_above)
        capture = self.capture = into or Capture(request.text_allowance)
        exec(request.prelude, {"__import__": _as_it_was}, self.user_ns)
        with self.plots.recording(request.plots, self.user_ns):
            result = self.run_cell(request.source, store_history=True)  # type: ignore[no-untyped-call]
        if (error := result.error_before_exec or result.error_in_exec) is not None:
            lines = [line for cell, line in places(error.__traceback__) if cell == request.number]
            if isinstance(error, SyntaxError) and error.lineno and not lines:
                lines = [lines_above + error.lineno]
            message = error.msg if isinstance(error, SyntaxError) else describe(error)
            capture.error = CellError(
                type(error).__name__,
                str(message),
                lines[-1] if lines else None,
                missing_name(error),
            )
        return capture

    async def run_ast_nodes(
        self,
        nodelist: list[ast.stmt],
        cell_name: str,
        interactivity: str = "last_expr",
        compiler: Any = compile,
        result: Any = None,
    ) -> bool:
        """Runs a cell's statements one by one. True if an error stopped it."""
        run: Any = super().run_ast_nodes
        for node in nodelist:
            self.statement = node
            shown = interactivity if node is nodelist[-1] or interactivity == "all" else "none"
            if self.passing_over.enabled:
                self.passing_over.guard_within(node)
                self.home_paths.serve_requests()
            if await run([node], cell_name, shown, compiler, result):
                error = result and result.error_in_exec
                if error is None or not self.passing_over.passes(node, error):
                    return True
                result.error_in_exec = None
        return False

    def should_run_async(self, raw_cell: str, **kwargs: Any) -> bool:
        if WANTS_A_LOOP.search(raw_cell):
            return True
        return may_await(raw_cell) and super().should_run_async(raw_cell, **kwargs)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        """An extension's magic mostly measures or formats the Python below it, so that is run."""
        ipython: Any = super()
        is_known = ipython.find_cell_magic(magic_name)
        # `%%time` would run its cell as one statement.
        if (is_known and magic_name != "time") or not self.passing_over.enabled:
            return ipython.run_cell_magic(magic_name, line, cell)
        if not is_known:
            if "skip" in magic_name or parse(cell) is None:
                raise UsageError(magic_name)
            self.passing_over.note(1, f"the grader does not have %%{magic_name}", set())
        self.lines_above += 1
        self.code_file = cell_file(self.cell_number, self.lines_above)
        return ipython.run_cell(cell).raise_error()

    def safe_execfile_ipy(self, fname: Any, *args: Any, **kwargs: Any) -> None:
        outer, line = self.inside, self.statement.lineno if self.statement else 1
        self.inside = outer or (Path(fname).name[:100], self.lines_above + line)
        try:
            super().safe_execfile_ipy(fname, *args, **kwargs)  # type: ignore[no-untyped-call]
        finally:
            self.inside = outer

    def safe_execfile(self, fname: Any, *args: Any, **kwargs: Any) -> None:
        """`%run` of a script only prints its error, which may be one to tell staff of."""
        run: Any = super().safe_execfile
        if kwargs.get("raise_exceptions") or not self.passing_over.enabled:
            run(fname, *args, **kwargs)
            return
        try:
            run(fname, *args, **kwargs | {"raise_exceptions": True})
        except SystemExit:
            pass
        except Exception as error:
            if self.passing_over.stands_in_for(error):
                self.safe_execfile(fname, *args, **kwargs)
            elif self.statement and (reason := obstacle_in(error)):
                self.passing_over.note(self.statement.lineno, reason, {ANY_NAME}, error)

    def init_history(self) -> None:
        """IPython keeps `%cd` and `%bookmark` in the user's home folder, across notebooks."""
        self.db = {}  # type: ignore[assignment, unused-ignore]
        super().init_history()  # type: ignore[no-untyped-call]

    def move_in(self, files: Iterable[str]) -> None:
        """Makes the working folder, which holds these files, the notebook's."""
        # As under Jupyter, imports follow the working folder, ahead of installed libraries.
        installed = (i for i, path in enumerate(sys.path) if path.endswith("-packages"))
        sys.path.insert(next(installed, 0), "")
        self.user_ns["_dh"][:] = [Path.cwd()]
        if self.passing_over.enabled:
            self.home_paths.install(files)
            library_versions.restore_numpy_names(is_students)

    def render_no_figures(self) -> None:
        formatter: Any = self.display_formatter
        formatter.formatters["image/png"].enabled = False

    def show_nothing(self) -> None:
        """From now on no value is formatted, and so no figure is rendered."""
        formatter: Any = self.display_formatter
        formatter.format = lambda *_args, **_kwargs: ({}, {})

    def take_over_streams(self) -> None:
        sys.stdout = Stream("stdout", 1, self)
        sys.stderr = Stream("stderr", 2, self)

    def system(self, command: str) -> None:
        command = self.var_expand(command, depth=1)  # type: ignore[no-untyped-call]
        if stand_ins.skips_command(self, command):
            return
        with subprocess.Popen(
            command,
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process:
            assert process.stdout
            while text := process.stdout.read(4096):
                sys.stdout.write(text)
        self.user_ns["_exit_code"] = process.returncode
        # It may have been meant to copy or unpack the supplied files.
        self.home_paths.astray |= process.returncode != 0

    def ask_exit(self) -> None:
        raise SystemExit

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        """Formatting one is slow, and the report shows the cell and line."""

    showsyntaxerror = showindentationerror = showtraceback

    def _format_exception_for_storage(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no screen."""


def _as_it_was(name: str) -> object:
    """A prelude seeds with these, whatever the notebook has assigned to their functions."""
    return {"numpy": numpy, "random": random}.get(name) or __import__(name)


class _Compiler(CachingCompiler):
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return Shell.instance().code_file


class _LastValue(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        Shell.instance().capture.display(format_dict)

    def finish_displayhook(self) -> None:
        self._is_active = False


class _Displays(DisplayPublisher):
    def publish(self, data: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        Shell.instance().capture.display(data)

    def clear_output(self, wait: bool = False) -> None:
        Shell.instance().capture.clear()


def new_shell(*, plots: bool = True, **options: Any) -> Shell:
    """It needs nothing of the sandbox, so it also runs on a student's own machine."""
    shell = Shell.instance(
        config=Config(HistoryManager={"enabled": False}),
        colors="nocolor",
        compiler_class=_Compiler,
        displayhook_class=_LastValue,
        display_pub_class=_Displays,
        **options,
    )
    shell.input_transformer_manager = Transformers()  # type: ignore[no-untyped-call]
    if plots:
        from autograder.sandbox.shell import figure_png

        figure_png.install(shell)
    shell.passing_over, shell.home_paths = PassingOver(shell), HomePaths(shell)
    stand_ins.install(shell)
    print_as_in_jupyter()
    return shell
