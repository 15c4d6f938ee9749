"""IPython as a notebook's kernel sets it up, with outputs kept rather than sent."""

import re
import subprocess
import sys
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from autograder.records import CellError
from autograder.sandbox.guest import rendering, stand_ins
from autograder.sandbox.guest.answers import Answers, cell_file, describe, places
from autograder.sandbox.guest.capture import Capture, Stream
from autograder.sandbox.guest.warm_up import warm_up
from autograder.sandbox.messages import RunCell

LEADING_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")


class Shell(InteractiveShell):
    capture = Capture(0)
    code_file = ""

    def run(self, request: RunCell) -> Capture:
        blank = LEADING_BLANK_LINES.match(request.source)
        lines_above = request.first_line - 1 + (blank[0].count("\n") if blank else 0)
        self.code_file = cell_file(request.number, lines_above)
        capture = self.capture = Capture(request.text_allowance)
        exec(request.prelude, self.user_ns)
        result = self.run_cell(request.source, store_history=True)  # type: ignore[no-untyped-call]
        if (error := result.error_before_exec or result.error_in_exec) is not None:
            lines = [line for cell, line in places(error.__traceback__) if cell == request.number]
            if isinstance(error, SyntaxError) and error.lineno and not lines:
                lines = [lines_above + error.lineno]
            message = error.msg if isinstance(error, SyntaxError) else describe(error)
            capture.error = CellError(
                type(error).__name__, str(message), lines[-1] if lines else None
            )
        return capture

    def take_over_streams(self) -> None:
        sys.stdout = Stream("stdout", 1, self)
        sys.stderr = Stream("stderr", 2, self)

    def system(self, command: str) -> None:
        command = self.var_expand(command, depth=1)  # type: ignore[no-untyped-call]
        if stand_ins.INSTALLS.search(command):
            stand_ins.skip(self, f"!{command}")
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

    def ask_exit(self) -> None:
        raise SystemExit

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        """Formatting one is slow, and the report shows the cell and line."""

    showsyntaxerror = showindentationerror = showtraceback

    def _format_exception_for_storage(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no screen."""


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


def warm_shell() -> Shell:
    shell = Shell.instance(
        config=Config(HistoryManager={"enabled": False}),
        colors="nocolor",
        compiler_class=_Compiler,
        displayhook_class=_LastValue,
        display_pub_class=_Displays,
    )
    rendering.install(shell)
    warm_up(shell.run, Answers(shell.user_ns))
    shell.reset()  # type: ignore[no-untyped-call]
    stand_ins.install(shell)
    return shell
