"""File systems on which SQLite's locks cannot be trusted, so that two writers would ruin a file."""

from functools import cache
from pathlib import Path

import psutil

from autograder.model.errors import WrongCall

SHARED = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "webdav", "davfs", "lustre"),
    *("9p", "v9fs", "drvfs", "vboxsf", "vmhgfs-fuse", "prl_fs"),
    *("sshfs", "rclone", "s3fs", "gcsfuse", "drive", "glusterfs", "gvfsd-fuse"),
}


@cache
def refuse_unsafe(folder: Path) -> None:
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    # Of two mounts at one place, the later one is on top.
    mount = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
    if mount and (
        mount.fstype.removeprefix("fuse.") in SHARED or "remote" in mount.opts.split(",")
    ):
        raise WrongCall(
            f"{folder} is on a shared file system ({mount.fstype}), where SQLite cannot lock the "
            "gradebook safely. Give --out a folder on a local disk, and move any gradebook there. "
            "`autograder backup FILE` can write a copy to any disk."
        )
