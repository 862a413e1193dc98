"""Giving back what only start-up needed, for boards with 512 MB."""

import ctypes
import mmap
import re
import sys
from pathlib import Path

_READ_ONLY = re.compile(r"^(\w+)-(\w+) r-[x-]p .*libllvmlite(?s:.*?)^Anonymous: +(\d+)", re.MULTILINE)


def release_compiler() -> None:
    """Unmaps LLVM, which has loaded the kernels and will not run again. If it does, it is read back in."""
    if sys.platform == "linux":
        madvise = ctypes.CDLL(None).madvise
        for *bounds, changed_kb in _READ_ONLY.findall(Path("/proc/self/smaps").read_text()):
            start, end = (int(bound, 16) for bound in bounds)
            if changed_kb == "0":  # what the loader relocated cannot be read back
                madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
