"""How the process gets its memory."""

import ctypes
import mmap
import platform
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h


def keep_freed_memory() -> None:
    """Let this whole process reuse the memory that it frees, instead of returning it to the system.

    glibc returns every large tensor, and the next one is paged in afresh: on a CPU, up to a third of a training step.
    The process then stays at its peak size. With another C library this does nothing.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


def resident_bytes() -> int:
    """The memory that this process holds now, or 0 where the system does not say."""
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[1]) * mmap.PAGESIZE if status.exists() else 0


def return_freed_memory() -> None:
    """Give the system back, once, what :func:`keep_freed_memory` has kept."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
