"""The speed benchmarks: `python -m benchmarks [PART]...`. Run them on an idle machine."""

import importlib
import os
import sys
import tempfile

PARTS = (
    "networks",
    "tuning",
    "validating",
    "choices",
    "exports",
    "explaining",
    "reading",
    "presets",
    "comparing",
    "dashboard",
    "features",
    "unit_features",
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["PDRISK_HOME"] = home
        for part in sys.argv[1:] or PARTS:
            if part not in PARTS:
                sys.exit(f"There is no part {part!r}. Choose from: {', '.join(PARTS)}.")
            print(f"\n== {part}", flush=True)
            importlib.import_module(f"benchmarks.{part}").main()
