"""The last resort, with neither Landlock nor mounts: a user whom file permissions keep out."""

import shlex
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from autograder.sandbox.messages import SandboxError
from autograder.sandbox.readable_files import SYSTEM, existing, python_folders, without

LAST_RESORT = (
    "this machine allows neither Landlock nor private mounts, so notebooks run as another user"
)


def require_closed(folder: Path, secrets: list[Path]) -> None:
    """Raises SandboxError unless other users can reach Python and `folder`, and no secret."""
    needed = [*python_folders(secrets), folder]
    for path in sorted(needed):
        if barriers := _barriers(path):
            raise SandboxError(
                f"{LAST_RESORT}, who cannot reach {path}. "
                f"Run `chmod o+x {_quoted(barriers)}`, or install Python elsewhere."
            )
    # Classmates' notebooks may lie beside one that was given alone.
    private = {path if path.is_dir() else path.parent for path in existing(*map(str, secrets))}
    system = existing(*SYSTEM)
    for path in sorted(private):
        shared = path.stat().st_mode & stat.S_ISVTX or any(p.is_relative_to(path) for p in system)
        if shared and not _barriers(path):
            raise SandboxError(
                f"{LAST_RESORT}, who can read {path}. Move the course and the submissions to a "
                "folder of their own, and close that with `chmod o-rwx`."
            )
    exposed = {piece for path in private for piece in _open_pieces(path, needed)}
    if outermost := sorted(path for path in exposed if exposed.isdisjoint(path.parents)):
        raise SandboxError(
            f"{LAST_RESORT}, who could read solutions or classmates' work. "
            f"Run `chmod o-rwx {_quoted(outermost)}`, and try again."
        )


@contextmanager
def closed_to_others(folder: Path, but: Path) -> Iterator[None]:
    """Only for a folder that is thrown away after use: a killed process would leave it closed."""
    with ExitStack() as reopen:
        for path in list(_open_pieces(folder, [but, *python_folders([folder])])):
            mode = stat.S_IMODE(path.stat().st_mode)
            path.chmod(mode & ~stat.S_IRWXO)
            reopen.callback(path.chmod, mode)
        yield


def _open_pieces(folder: Path, needed: list[Path]) -> Iterator[Path]:
    for path, whole in without(folder, needed):
        if whole and path.stat().st_mode & stat.S_IRWXO and not _barriers(path):
            yield path


def _barriers(path: Path) -> list[Path]:
    return [above for above in path.parents if not above.stat().st_mode & stat.S_IXOTH]


def _quoted(paths: list[Path]) -> str:
    return shlex.join(map(str, paths))
