"""The seccomp filter: sockets, and what Landlock and file permissions leave open."""

import errno
import fcntl
import os
import socket
from contextlib import suppress

from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NE, Arg, SyscallFilter

from autograder.sandbox.landlock import FIRST_WITH_TRUNCATE
from autograder.sandbox.linux import CLONE_NEWUSER, PR_SET_DUMPABLE

DENIED = """
    socket connect bind listen accept accept4 io_uring_setup
    ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp
    move_pages migrate_pages perf_event_open bpf userfaultfd
    unshare setns mount umount2 chroot pivot_root open_by_handle_at
    add_key keyctl request_key syslog inotify_init inotify_init1 fanotify_init
    shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl
    mq_open mq_unlink memfd_create memfd_secret
"""
# Libraries fall back to plainer calls for these. clone3 hides its flags from a filter.
MISSING = "clone3 fallocate openat2"
# These succeed and do nothing, so that `shutil.copy` and the like still work.
IGNORED = """
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
    file_setattr setsid setpriority ioprio_set
    sched_setaffinity sched_setscheduler sched_setparam sched_setattr
"""
SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"
# Calls that an older libseccomp may not know by name. They have one number on every processor.
RECENT = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "file_setattr": 469}

INT = 0xFFFFFFFF  # the kernel ignores the upper half of an int argument, so a rule must too
CLONE_PARENT = 0x8000
F_SETOWN_EX = 15
# FIOSETOWN, SIOCSPGRP, FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR
IOCTLS = (0x8901, 0x8902, 0x40086602, 0x401C5820)


def group_filter() -> SyscallFilter:
    """Keeps every process in its group, by which it is watched and ended."""
    rules = SyscallFilter(ALLOW)
    rules.add_rule(ERRNO(0), "setpgid")
    return rules


def build_filter(
    *, landlock_version: int, deny_signals: bool, for_template: bool = False
) -> SyscallFilter:
    """A template puts each fork in a group of its own, and the fork then loads `group_filter`."""
    rules = SyscallFilter(ALLOW) if for_template else group_filter()

    def answer(code: int, names: str, *conditions: Arg) -> None:
        for name in names.split():
            with suppress(FileNotFoundError):  # this processor has no such call
                rules.add_rule(ERRNO(code), RECENT.get(name, name), *conditions)

    def deny(names: str, *conditions: Arg) -> None:
        answer(errno.EPERM, names, *conditions)

    deny(DENIED)
    answer(errno.ENOSYS, MISSING)
    answer(0, IGNORED)
    # A datagram pair could send to any socket that has a path.
    deny("socketpair", Arg(1, MASKED_EQ, 0xF, socket.SOCK_DGRAM))
    deny("socketpair", Arg(1, MASKED_EQ, 0xF, socket.SOCK_RAW))
    deny("socketpair", Arg(0, NE, socket.AF_UNIX))
    deny("prlimit64", Arg(0, NE, 0))
    deny("prctl", Arg(0, MASKED_EQ, INT, PR_SET_DUMPABLE), Arg(1, EQ, 0))
    for flag in (CLONE_NEWUSER, CLONE_PARENT):
        deny("clone", Arg(0, MASKED_EQ, flag, flag))
    for command in (fcntl.F_SETOWN, F_SETOWN_EX, fcntl.F_SETLEASE):
        deny("fcntl", Arg(1, MASKED_EQ, INT, command))
    for command in IOCTLS:
        deny("ioctl", Arg(1, MASKED_EQ, INT, command))
    if deny_signals:
        deny(SIGNALS)
    if 0 < landlock_version < FIRST_WITH_TRUNCATE:
        deny("truncate")
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            flags = (os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC)
            deny("open", Arg(1, MASKED_EQ, *flags))
            deny("openat", Arg(2, MASKED_EQ, *flags))
    return rules
