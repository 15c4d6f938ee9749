"""Other people's machines, simulated on this kernel. Each change binds one command alone."""

import errno
import os
import subprocess
import sys
from pathlib import Path

from autograder.sandbox import linux, readable_files

NOBODY = 65534
PR_CAPBSET_DROP, CAP_SYS_ADMIN = 24, 21
LANDLOCK = ("landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self")
REFUSED = {
    "no_landlock": (errno.ENOSYS, LANDLOCK),
    "container": (errno.EPERM, LANDLOCK),
    "no_enforcing": (errno.EPERM, LANDLOCK[-1:]),
    "no_mounts": (errno.EPERM, ("unshare", "mount")),
}
# As sitecustomize.py, these reach every interpreter that the command starts.
PATCHED = {
    "ubuntu_22_04": "from landlockpy import _syscall\n_syscall.abi_version = lambda: 1",
    "rhel_9": """
from landlockpy import LandlockError, _syscall
create = _syscall.create_ruleset
def create_unscoped(attr):
    if attr.scoped:
        raise LandlockError(22, "Invalid argument")
    return create(attr)
_syscall.abi_version, _syscall.create_ruleset = lambda: 6, create_unscoped
""",
}


def wrapper(*traits):
    """The start of a command line that runs the rest on such a machine."""
    return (sys.executable, "-P", __file__, ",".join(traits))


def autograder_on(traits, cwd, *arguments, **environment):
    for trait in set(traits) & set(PATCHED):
        (cwd.parent / trait).mkdir(exist_ok=True)
        (cwd.parent / trait / "sitecustomize.py").write_text(PATCHED[trait])
        environment["PYTHONPATH"] = str(cwd.parent / trait)
    command = [*wrapper(*traits), sys.executable, "-P", "-m", "autograder", *arguments]
    options = {"cwd": cwd, "env": os.environ | environment}
    return subprocess.run(command, capture_output=True, text=True, **options)


def _show_python_to_all():
    """It may be under /root. A machine that is set up for grading has it where all can reach."""
    folders = sorted(path for path in readable_files.python_folders([]) if path.is_dir())
    linux.own_mounts()
    handles = {path: os.open(path, os.O_PATH) for path in folders}
    for above in sorted({above for path in folders for above in path.parents}):
        if above.exists() and not above.stat().st_mode & 1:
            linux.mount("tmpfs", above, "tmpfs", options="mode=755")
    for path, handle in handles.items():
        if not path.exists():
            path.mkdir(parents=True)
            linux.mount(f"/proc/self/fd/{handle}", path, flags=linux.MS_BIND)


def _become(traits):
    import pyseccomp

    if {"no_mounts", "not_root"} & set(traits):
        _show_python_to_all()
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for code, calls in filter(None, map(REFUSED.get, traits)):
        for call in calls:
            rules.add_rule(pyseccomp.ERRNO(code), call)
    rules.load()
    if "no_admin" in traits:
        linux._prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN)
    if "not_root" in traits:
        os.environ["HOME"] = str(Path.cwd())
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)


if __name__ == "__main__":
    _become(sys.argv[1].split(","))
    os.execv(sys.argv[2], sys.argv[2:])
