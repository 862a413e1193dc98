import os
import subprocess
import sys

import pytest

PROGRAM = """
from numba import int64
from lotwatch_edge.kernels import kernel

@kernel(int64)
def double(value):
    return 2 * value

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbc", 0.5)])
def test_a_cache_that_a_power_cut_damaged_heals_itself(tmp_path, suffix, kept):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment, text=True).split()

    (tmp_path / "program.py").write_text(PROGRAM)
    run()
    (file,) = (tmp_path / "cache").rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert [run(), run()] == [["42", "0"], ["42", "1"]]
