"""How the process gets its memory."""

import ctypes
import platform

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
