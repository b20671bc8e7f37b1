import os
import shutil
import subprocess
import sys
from pathlib import Path

import procgen_lab as lab


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    package = shutil.copytree(
        Path(lab.__file__).parent, tmp_path / "procgen_lab", ignore=shutil.ignore_patterns("__*__")
    )
    header = "from procgen_lab.core.compiling import helper, kernel\n"
    (package / "outer.py").write_text(f"{header}from procgen_lab.inner import inner\n@kernel\ndef f(): return inner()")

    def run():
        script = "from procgen_lab.outer import f; print(f(), len(f.stats.cache_hits))"
        env = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=env, text=True).split()

    (package / "inner.py").write_text(f"{header}@helper\ndef inner(): return 1")
    assert [run(), run()] == [["1", "0"], ["1", "1"]]
    (package / "inner.py").write_text(f"{header}@helper\ndef inner(): return 2")
    assert run() == ["2", "0"]


def test_a_first_level_does_not_wait_for_the_heavy_libraries():
    script = "import sys, procgen_lab.generators as g, procgen_lab.passes; g.bsp()(1).problems; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "matplotlib", "scipy.stats", "pyarrow"} & set(loaded)
