"""Which files a kernel can reach: by Landlock, or else as a user who owns nothing."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from landlockpy import AccessFS, Ruleset, Scope

from autograder.sandbox.guest import linux
from autograder.sandbox.messages import SandboxError

SYSTEM = (
    *("/bin", "/lib", "/lib64", "/sbin", "/usr", "/nix/store"),
    *("/etc/alternatives", "/etc/fonts", "/etc/group", "/etc/ld.so.cache", "/etc/localtime"),
    *("/etc/mime.types", "/etc/nsswitch.conf", "/etc/os-release", "/etc/passwd"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
    *("/dev/random", "/dev/urandom", "/dev/zero"),
)
READ = AccessFS.READ_FILE | AccessFS.EXECUTE
WRITE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
OWN = (
    READ | WRITE | AccessFS.READ_DIR | AccessFS.REFER | AccessFS.MAKE_SYM | AccessFS.MAKE_FIFO
) | (AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR)


def _existing(*names: str) -> set[Path]:
    return {path for name in names if name and (path := Path(name).resolve()).exists()}


def _python(secrets: list[Path]) -> set[Path]:
    return _existing(sys.prefix, sys.base_prefix, *sys.path) - set(secrets)


def _without(path: Path, excluded: list[Path]) -> Iterator[tuple[Path, bool]]:
    """`path` in the largest pieces that hold nothing excluded; False marks a folder split up."""
    if path in excluded:
        return
    beneath = [other for other in excluded if other.is_relative_to(path)]
    yield path, not beneath
    if beneath:
        for child in path.iterdir():
            if not child.is_symlink():
                yield from _without(child, beneath)


def landlock_rules(folder: Path, secrets: list[Path]) -> Ruleset:
    ruleset = Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    # The scratch folders of other workers may lie beside ours.
    excluded = [*secrets, folder.resolve().parents[1]]
    for root in _existing(*SYSTEM) | _python(secrets):
        for path, whole in _without(root, excluded):
            listing = AccessFS.READ_DIR if path.is_dir() else AccessFS.NONE
            ruleset.allow_path(path, listing | READ if whole else listing)
    ruleset.allow_path(os.devnull, AccessFS.READ_FILE | WRITE)
    ruleset.allow_path(folder, OWN)
    return ruleset


def close_to_others(folder: Path, secrets: list[Path], user: int) -> None:
    """Takes other users' permissions off the secrets, and hands `folder` to `user`."""
    os.chown(folder, user, user)
    folder.parent.chmod(0o711)
    needed = [*_python(secrets), folder.resolve()]
    hidden, system = _existing(*map(str, secrets)), _existing(*SYSTEM)
    for secret in hidden:
        if secret.stat().st_mode & stat.S_ISVTX or any(p.is_relative_to(secret) for p in system):
            raise SandboxError(
                f"without Landlock, {secret} would have to be closed to other users. "
                "Move the course or the submissions to a folder of their own."
            )
    for secret in hidden:
        for path, whole in _without(secret, needed):
            if whole and (mode := path.stat().st_mode) & stat.S_IRWXO:
                path.chmod(stat.S_IMODE(mode) & ~stat.S_IRWXO)
    _open_a_way_to(needed)


def _open_a_way_to(needed: list[Path]) -> None:
    """Python may live under a closed folder such as /root. Show it, in a private view of that."""
    blocked = {
        path: closed[-1]
        for path in needed
        if (closed := [p for p in path.parents if not p.stat().st_mode & stat.S_IXOTH])
    }
    if not blocked:
        return
    try:
        linux.own_mounts()
        handles = {path: os.open(path, os.O_PATH) for path in sorted(blocked) if path.is_dir()}
        for closed_folder in set(blocked.values()):
            linux.mount("tmpfs", closed_folder, "tmpfs", options="mode=755")
        umask = os.umask(0o022)
        for path, handle in handles.items():
            path.mkdir(parents=True, exist_ok=True)
            linux.mount(f"/proc/self/fd/{handle}", path, flags=linux.MS_BIND)
            os.close(handle)
        os.umask(umask)
    except PermissionError as error:
        path, closed_folder = next(iter(blocked.items()))
        raise SandboxError(
            f"without Landlock, notebooks run as another user, who cannot reach {path}. "
            f"Run `chmod o+x {closed_folder}`, or install Python elsewhere."
        ) from error
