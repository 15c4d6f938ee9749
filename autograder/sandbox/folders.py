"""Removes what a notebook left, however deep or locked it is."""

import shutil
import subprocess
from pathlib import Path


def remove(path: Path) -> None:
    try:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    except (OSError, RecursionError):  # these tools are slower to start, and do not give up
        subprocess.run(["chmod", "-R", "u+rwx", path], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", path], check=True)


def empty(folder: Path) -> None:
    folder.chmod(0o700)
    for path in list(folder.iterdir()):
        remove(path)
