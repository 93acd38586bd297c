"""Run a sarbench module in any interpreter: `python -P launcher.py MODULE [ARGUMENT...]`.

The package is loaded from beside this file. Putting its parent on `sys.path` would also hand a
framework's own interpreter every other package of the main environment.
"""

import importlib.util
import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    spec = importlib.util.spec_from_file_location(
        "sarbench", Path(__file__).resolve().with_name("__init__.py")
    )
    assert spec is not None and spec.loader is not None
    sys.modules["sarbench"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["sarbench"])
    runpy.run_module(sys.argv.pop(1), run_name="__main__")
