"""Giving back what only start-up needed, for boards with 512 MB."""

import ctypes
import mmap
import re
import sys
from pathlib import Path


def release_compiler() -> None:
    """Unmaps LLVM's code, which has loaded the kernels and will not run again. If it does, it is read back in."""
    if sys.platform == "linux":
        madvise = ctypes.CDLL(None).madvise
        for bounds in re.findall(r"^(\w+)-(\w+) r-xp .*libllvmlite", Path("/proc/self/maps").read_text(), re.MULTILINE):
            start, end = (int(bound, 16) for bound in bounds)
            madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
