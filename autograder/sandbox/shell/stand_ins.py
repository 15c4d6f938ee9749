"""What notebooks do at home that cannot be done here: each is passed over, or done another way."""

import builtins
import getpass
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial, update_wrapper
from importlib import import_module
from importlib.util import find_spec
from itertools import count, pairwise
from traceback import walk_stack
from types import FrameType, SimpleNamespace
from typing import Any, NoReturn

from autograder.sandbox.shell.cosmetic_libraries import module, nothing
from autograder.sandbox.shell.obstacles import CannotDo, NobodyToAnswer, is_students

INSTALLERS = ("pip", "conda", "mamba", "micromamba", "uv")
INSTALLS = re.compile(rf"\b({'|'.join(INSTALLERS)}|pip3|apt|apt-get)\b.*\b(install|uninstall)\b")
DOWNLOADS = re.compile(r"(?:^|[;&|])\s*(wget|curl|gdown|kaggle|git\s+(clone|pull))\b")
SAVED_AS = ("-O", "-qO", "-o", "-Lo", "-sLo", "--output", "--output-document", ">")
MAX_REFUSALS = 500

_refusals = count(1)


class GraderStandIn:
    """The student's `grader`. Here the checks run outside, and there is nothing to hand in."""

    on_check: Callable[[str, Any], None] = nothing

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def check(self, question: object = "", global_env: object = None, **_kwargs: object) -> None:
        GraderStandIn.on_check(str(question), global_env)

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("_"):
            raise AttributeError(name)
        return nothing


def skip(shell: Any, line: str, *_args: object, **_kwargs: object) -> None:
    shell.capture.note(f"This did nothing, as grading has no network: {line[:200].strip()}")


def skips_command(shell: Any, command: str) -> bool:
    """Whether a `!` line needs the network. If it saves a supplied file, that much is done."""
    if DOWNLOADS.search(command):
        shell.home_paths.astray = True
        with suppress(ValueError, OSError, StopIteration):
            words = shlex.split(command)
            source = shell.home_paths.find(next(word for word in words if "://" in word))
            target = next(b for a, b in pairwise(words) if a in SAVED_AS)
            if source and "://" not in target:
                shutil.copyfile(source, target)
    elif not INSTALLS.search(command):
        return False
    skip(shell, f"!{command}")
    return True


def install(shell: Any) -> None:
    for installer in INSTALLERS:
        magic = partial(lambda name, line: skip(shell, f"%{name} {line}"), installer)
        shell.register_magic_function(magic, magic_name=installer)
    for name in ("matplotlib", "pdb", "autosave"):
        shell.register_magic_function(nothing, magic_name=name)
    shell.register_magic_function(partial(_refuse, "%debug"), magic_name="debug")
    shell.register_magic_function(_store, magic_name="store")
    shell.register_magic_function(partial(_cd, shell, shell.find_line_magic("cd")), magic_name="cd")

    builtins.input = update_wrapper(partial(_refuse, "input()"), input)
    getpass.getpass = update_wrapper(partial(_refuse, "getpass()"), getpass.getpass)
    sys.breakpointhook = partial(_refuse, "breakpoint()")
    os.environ["PIP_NO_INDEX"] = "1"  # however it is started, pip gives up at once

    _colab(shell)
    vars(import_module("autograder"))["Notebook"] = GraderStandIn
    shell.user_ns["grader"] = GraderStandIn()


def install_otter(*, real: bool) -> None:
    """Otter takes a second to import, so a notebook gets all of it only where its tests need it."""
    if real:
        vars(import_module("otter"))["Notebook"] = GraderStandIn
        return
    spec = None if "otter" in sys.modules else find_spec("otter")
    folders = spec.submodule_search_locations if spec else []
    export = module("otter.export", export_notebook=nothing)
    module("otter", __path__=folders, Notebook=GraderStandIn, export=export)


def _refuse(call: str, *_args: object, **_kwargs: object) -> NoReturn:
    error = NobodyToAnswer(f"{call} waits for a person, and grading has none")
    if next(_refusals) % MAX_REFUSALS == 0:
        _raise_at_the_next_line(error)
    raise error


def _raise_at_the_next_line(error: Exception) -> None:
    """That line is the `except` of a loop that asks until it is answered, which cannot catch it."""

    def trace(_frame: FrameType, event: str, _arg: object) -> Any:
        if event == "line":
            raise error  # which also ends the tracing
        return trace

    for frame, _ in walk_stack(sys._getframe()):
        if is_students(frame):
            frame.f_trace = trace
    sys.settrace(lambda *_: None)


def _store(_line: str) -> NoReturn:
    raise CannotDo("%store keeps values on your own machine")


def _cd(shell: Any, real: Callable[[str], None], line: str) -> None:
    """IPython only prints that it failed."""
    refused = shell.home_paths.refused_moves
    real(line)
    if shell.home_paths.refused_moves > refused:
        shell.capture.note(
            f"This was passed over, as the grader has no such folder: %cd {line[:200]}"
        )


def _colab(shell: Any) -> None:
    def skipped(name: str, *functions: str, **members: object) -> object:
        calls = {f: partial(skip, shell, f"{name}.{f}(...)") for f in functions}
        return module(f"google.colab.{name}", **calls, **members)

    def upload(*_args: object, **_kwargs: object) -> dict[str, bytes]:
        shell.home_paths.astray = True
        shell.passing_over.note_guess("nobody is there to choose the files for files.upload()")
        files = (file for file in shell.home_paths.files if file.suffix not in (".ipynb", ".py"))
        return {file.name: file.read_bytes() for file in files}

    colab = module(
        "google.colab",
        __path__=[],
        drive=skipped("drive", "mount", "flush_and_unmount"),
        files=skipped("files", "download", upload=upload),
        output=SimpleNamespace(enable_custom_widget_manager=nothing, clear=nothing),
    )
    try:
        google = import_module("google")
    except ImportError:
        google = module("google", __path__=[])
    vars(google)["colab"] = colab
