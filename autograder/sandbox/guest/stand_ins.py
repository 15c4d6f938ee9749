"""What notebooks do at home that cannot be done here: each fails plainly, or is skipped."""

import builtins
import getpass
import multiprocessing
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import autograder
from autograder.sandbox.guest import semaphores

INSTALLERS = ("pip", "conda", "mamba", "micromamba", "uv")
INSTALLS = re.compile(rf"\b({'|'.join(INSTALLERS)}|pip3|apt|apt-get)\b.*\b(install|uninstall)\b")


class NobodyToAnswer(EOFError):
    pass


class Grader:
    """The student's `grader`. Here the checks run outside, and there is nothing to hand in."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("_"):
            raise AttributeError(name)
        return _nothing


def skip(shell: Any, line: str, *_args: object, **_kwargs: object) -> None:
    shell.capture.note(f"This did nothing, as grading has no network: {line[:200].strip()}")


def install(shell: Any) -> None:
    for installer in INSTALLERS:
        magic = partial(lambda name, line: skip(shell, f"%{name} {line}"), installer)
        shell.register_magic_function(magic, magic_name=installer)
    shell.register_magic_function(_nothing, magic_name="matplotlib")
    shell.register_magic_function(partial(_refuse, "%debug"), magic_name="debug")
    shell.register_magic_function(_nothing, magic_name="pdb")

    builtins.input = partial(_refuse, "input()")
    getpass.getpass = partial(_refuse, "getpass()")
    sys.breakpointhook = partial(_refuse, "breakpoint()")

    _colab(shell)
    vars(autograder)["Notebook"] = Grader
    shell.user_ns["grader"] = Grader()

    # The other ways to start need sockets, and cannot see a function defined in a cell.
    multiprocessing.set_start_method("fork", force=True)
    multiprocessing.set_start_method = _nothing
    semaphores.install()
    # scikit-learn lists the loaded libraries with this, and /proc is closed. It has another way.
    with suppress(ImportError):
        vars(import_module("threadpoolctl"))["_HAS_PROCFS"] = False


def install_otter(*, real: bool) -> None:
    """Otter takes a second to import, so a notebook gets all of it only where its tests need it."""
    if real:
        import_module("autograder.sandbox.guest.otter_tests")
    vars(import_module("otter") if real else _module("otter"))["Notebook"] = Grader


def _nothing(*_args: object, **_kwargs: object) -> None:
    pass


def _refuse(call: str, *_args: object, **_kwargs: object) -> NoReturn:
    raise NobodyToAnswer(f"{call} waits for a person, and grading has none. Remove it.")


def _module(name: str, **members: object) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    return module


def _colab(shell: Any) -> None:
    def skipped(name: str, *functions: str) -> ModuleType:
        calls = {f: partial(skip, shell, f"{name}.{f}(...)") for f in functions}
        return _module(f"google.colab.{name}", **calls)

    colab = _module(
        "google.colab",
        __path__=[],
        drive=skipped("drive", "mount", "flush_and_unmount"),
        files=skipped("files", "upload", "download"),
        output=SimpleNamespace(enable_custom_widget_manager=_nothing),
    )
    try:
        import google  # type: ignore[import-not-found, import-untyped, unused-ignore]
    except ImportError:
        google = _module("google", __path__=[])
    google.colab = colab
