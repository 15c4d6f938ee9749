"""Lets `multiprocessing` work without /dev/shm, which every process on the machine shares.

A semaphore in anonymous shared memory does the same job for forked children.
"""

import _multiprocessing
import ctypes
import mmap
from typing import Any

_libc = ctypes.CDLL(None)
_SemLock: Any = _multiprocessing.SemLock
_pages: list[mmap.mmap] = []


class _AnonymousSemLock:
    SEM_VALUE_MAX = _SemLock.SEM_VALUE_MAX

    def __new__(cls, kind: int, value: int, maxvalue: int, _name: str, _unlink: bool) -> Any:
        page = mmap.mmap(-1, mmap.PAGESIZE)
        _pages.append(page)
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        _libc.sem_init(ctypes.c_void_p(address), 1, value)
        return _SemLock._rebuild(address, kind, maxvalue, None)


def install() -> None:
    from multiprocessing import heap

    vars(_multiprocessing)["SemLock"] = _AnonymousSemLock
    heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
