"""Tells an error that comes of being away from the student's machine from one of their own."""

import errno
import linecache
import locale
import os
import re
from collections.abc import Iterator
from pathlib import PurePath
from socket import gaierror
from subprocess import CalledProcessError
from traceback import walk_tb
from types import FrameType, TracebackType
from urllib.error import URLError

from autograder.sandbox.messages import LOOKS_FOR_FILES, ON_ANOTHER_MACHINE
from autograder.sandbox.shell import (
    changed_behaviour,
    cosmetic_libraries,
    library_versions,
    unknown_names,
)

# A root, a drive, a home folder, the folder above, or an address.
ELSEWHERE = re.compile(r"[/\\~]|\.\.[/\\]|\w+:[/\\]")
NOT_HERE = (None, errno.ENOENT, errno.EACCES, errno.EPERM, errno.EROFS, errno.ENXIO, errno.ENOTTY)
NO_NETWORK = "grading has no network"
MAX_CAUSES = 10
RUN_PROGRAMS = ("matplotlib.animation", "matplotlib.texmanager")


class CannotDo(Exception):
    """Raised by a stand-in. The text completes "It was passed over, as ..."."""


class NobodyToAnswer(CannotDo, EOFError):
    pass


def obstacle_in(error: BaseException, *, any_file: bool = True) -> str:
    """Why the grader could not do it, or nothing if the error is the student's.

    Without `any_file`, a file that is missing from the notebook's own folder is the student's.
    """
    chain = [error]
    # Libraries wrap the error that they met. One that the student's code handled is done with.
    while len(chain) < MAX_CAUSES and (cause := chain[-1].__cause__ or chain[-1].__context__):
        if not (frames := _frames(cause)) or is_students(frames[0]):
            break
        chain.append(cause)
    if any(map(_is_network, chain)):
        return NO_NETWORK
    return next(filter(None, (_obstacle(each, any_file) for each in chain)), "")


def obstacle_in_call(error: BaseException) -> str:
    """The same for a function that a check calls, which may be given a file that is missing."""
    return obstacle_in(error, any_file=False)


def is_students(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith("<cell ")


def _frames(error: BaseException) -> list[FrameType]:
    return [frame for frame, _ in walk_tb(error.__traceback__)]


def _raised_in(error: BaseException) -> object:
    frames = _frames(error)
    return frames[-1].f_globals.get("__name__") if frames else None


def _is_network(error: BaseException) -> bool:
    in_socket = isinstance(error, OSError) and _raised_in(error) == "socket"
    return in_socket or isinstance(error, URLError | gaierror)


def _obstacle(error: BaseException, any_file: bool) -> str:
    raised_by_student = _raised_in(error) == "__main__"
    own = list(filter(is_students, _frames(error)))
    named = own[-1].f_code.co_names if own else ()
    match error:
        case CannotDo():
            return str(error)
        case ModuleNotFoundError(name=str(name)):
            return f"the grader does not have {name}"
        case ImportError() if error.name or not raised_by_student:
            return f"the grader's version of {error.name or 'a library'} does not have it"
        case KeyError() if _raised_in(error) == "os":
            return f"the grader has no environment variable {error}"
        case AttributeError() if library := cosmetic_libraries.library_of(error.obj):
            return f"the grader does not have {library}"
        case AttributeError() if name := library_versions.name_elsewhere(error):
            return f"the grader's version has no {name}"
        case TypeError() if own and (call := library_versions.keyword_elsewhere(own[-1].f_code)):
            return f"the grader's version has no {call}"
        case AttributeError() if name := unknown_names.unknown_name(error):
            return f"the grader's version has no {name}"
        case TypeError() if own and (call := unknown_names.unknown_argument(_own_steps(error)[-1])):
            return f"the grader's version has no {call}"
        case _ if what := changed_behaviour.no_longer_done(error):
            return f"the grader's version does not {what}"
        case NameError(name=cosmetic_libraries.PROFILER) if own and _is_at_a_decorator(error):
            return "the grader has no profiler"
        case TypeError() if "getenv" in named:
            return "the grader has none of your environment variables"
        case RuntimeError() if _raised_in(error) in RUN_PROGRAMS:
            return "the grader does not have a program that it needs"
        case locale.Error():
            return "the grader does not have that locale"
        case EOFError() if _raised_in(error) == "multiprocessing.connection":
            return "the grader cannot start a multiprocessing manager"
        case OSError(errno=errno.ENOTTY | errno.ENXIO, filename=None):
            return "the grader has no terminal"
        case OSError(errno=errno.EPERM, filename=None):
            return "the grader does not allow it"
        case CalledProcessError():
            return "a program that it starts does not work on the grader"
        case OSError(filename=str() | os.PathLike()) if error.errno in NOT_HERE:
            path = str(error.filename)
            shown = path.replace(os.environ.get("HOME") or "~", "~")
            return f"the grader cannot reach {shown}" if any_file or ELSEWHERE.match(path) else ""
        case OSError() if error.errno in NOT_HERE and not raised_by_student:
            # As numpy and pandas raise them, with no file name.
            is_about_a_file = type(error) in (OSError, FileNotFoundError, PermissionError)
            return "the grader cannot reach a file that it needs" if is_about_a_file else ""
        case _ if type(error).__name__ == "UsageError":
            return "that magic does not work on the grader"
        case _ if type(error).__name__ == "TclError":
            return "the grader has no screen"
        case _ if own and (_is_sqlites(error) or any(map(LOOKS_FOR_FILES.fullmatch, named))):
            return next((f"the grader cannot reach {path}" for path in _absent_paths(own[-1])), "")
    return ""


def _own_steps(error: BaseException) -> list[TracebackType]:
    steps, step = [], error.__traceback__
    while step:
        steps.append(step)
        step = step.tb_next
    return [step for step in steps if is_students(step.tb_frame)]


def _is_at_a_decorator(error: BaseException) -> bool:
    step = _own_steps(error)[-1]
    line = linecache.getline(step.tb_frame.f_code.co_filename, step.tb_lineno)
    return line.lstrip().startswith("@")


def _is_sqlites(error: BaseException) -> bool:
    """It does not name the file that it could not open."""
    return getattr(error, "sqlite_errorname", "") == "SQLITE_CANTOPEN"


def _absent_paths(frame: FrameType) -> Iterator[str]:
    """The paths on another machine that this code spells out, or holds in a variable."""
    code = frame.f_code
    for value in (*code.co_consts, *map(frame.f_globals.get, code.co_names)):
        path = str(value) if isinstance(value, str | PurePath) else ""
        if ON_ANOTHER_MACHINE.match(path) and not path.startswith(os.environ.get("HOME") or "~"):
            yield path
