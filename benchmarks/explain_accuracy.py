"""How often `sarbench explain` finds a script's one known fault, and how well it predicts the gain.

    python benchmarks/explain_accuracy.py pyopencl cupy torch jax numba --csv accuracy.csv

Each folder of explain_scripts/ is a framework's. A script's name starts with the remedy that it
needs, and its faulty line ends in `# fault`. NAME_fixed.py has the remedy applied by hand.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from sarbench.explanation.remedies import TITLES

SCRIPTS = Path(__file__).with_name("explain_scripts")
TOLERANCE = 0.25
TIMEOUT = 300  # s
# Runs a script with no tracer, on the clock of `explain`: that leaves out the interpreter's own
# start and end, and takes in the script's threads and exit handlers. Its arrays are `kept`, so
# that they are not freed on the clock.
CLOCKED = """import atexit, runpy, sys, time
atexit.register(lambda: print(time.perf_counter() - start))
start = time.perf_counter()
kept = runpy.run_path(sys.argv[1], run_name="__main__")"""


def output_of(*command: object) -> str:
    words = [sys.executable, "-P", *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT, check=True)
    return done.stdout


def untraced(script: Path, runs: int) -> tuple[float, str]:
    """Its median seconds, and what it prints."""
    outputs = [output_of("-c", CLOCKED, script).rstrip().rpartition("\n") for _ in range(runs)]
    return median(float(seconds) for _, _, seconds in outputs), outputs[0][0]


def explained(script: Path, runs: int = 1) -> dict[str, Any]:
    """The account of the median run."""
    accounts = []
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        for _ in range(runs):
            output_of("-m", "sarbench", "explain", "--json", file.name, script)
            accounts.append(json.loads(Path(file.name).read_text()))
    return sorted(accounts, key=lambda account: account["seconds"])[runs // 2]


def fault_of(script: Path) -> str:
    return script.stem.partition("_")[0]


def diagnosis(script: Path, account: dict[str, Any]) -> dict[str, Any]:
    top, kinds = account["lines"][0], [remedy["kind"] for remedy in account["remedies"]]
    found = {"line": top["line"], "cause": top["cause"], "remedies": " ".join(kinds)}
    if (fault := fault_of(script)) == "healthy":
        return found | {"right": not kinds}
    line = script.read_text().splitlines()[top["line"] - 1]
    is_right = line.endswith("# fault") and top["cause"] == TITLES[fault][0]
    return found | {"right": is_right and fault in kinds}


@cache
def printed(script: Path) -> str:
    """By a first run, which fills the caches on disk."""
    return untraced(script, 1)[1]


def measured(script: Path, runs: int, steady: bool) -> dict[str, Any]:
    account = explained(script, runs)
    row = diagnosis(script, account) | {"device": " and ".join(account["devices"])}
    remedy = next((r for r in account["remedies"] if r["kind"] == fault_of(script)), None)
    if not (twin := script.with_stem(f"{script.stem}_fixed")).exists():
        return row
    if printed(twin) != printed(script):
        raise ValueError(f"{twin.name} prints another result")
    gain = remedy["gain_seconds"] if remedy else 0
    return row | {
        "seconds": account["seconds"],
        "predicted": account["seconds"] - gain,
        "measured": untraced(twin, runs)[0],
        "steady": account["steady_seconds"],
        "predicted_steady": account["steady_seconds"] - gain,
        "measured_steady": explained(twin, runs)["steady_seconds"] if steady else math.nan,
    }


def summary(table: pd.DataFrame) -> list[str]:
    """A script that failed counts against each figure."""
    is_healthy = table["script"].str.startswith("healthy")
    faulty, right = table[~is_healthy], table["right"].eq(True)
    gains = (faulty["steady"] - faulty[f"{side}_steady"] for side in ("predicted", "measured"))
    ratios = {"time of the whole script": faulty["predicted"] / faulty["measured"]}
    if faulty["measured_steady"].notna().any():
        ratios["gain"] = next(gains) / next(gains)
        ratios["steady state"] = faulty["predicted_steady"] / faulty["measured_steady"]
    counts = {
        "The top line, its cause and the remedy are right": right[~is_healthy],
        "A healthy script gets no remedy": right[is_healthy],
    }
    for name, ratio in ratios.items():
        counts[f"The predicted {name} is within {TOLERANCE:.0%}"] = (ratio - 1).abs() <= TOLERANCE
    return [f"{claim}: {met.sum()} of {len(met)}" for claim, met in counts.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    folders = sorted(path.name for path in SCRIPTS.iterdir() if path.is_dir())
    parser.add_argument("frameworks", nargs="+", choices=folders)
    parser.add_argument("--runs", type=int, default=1, help="Take the median of so many runs.")
    parser.add_argument("--steady", action="store_true", help="Explain the fixed scripts too.")
    parser.add_argument("--csv", type=Path, help="Store the table here, after each script.")
    options = parser.parse_args()
    times = ["seconds", "predicted", "measured", "steady", "predicted_steady", "measured_steady"]
    columns = ["framework", "script", "line", "cause", "remedies", "right", *times, "device"]
    rows = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # a failure shows when its script is measured
        for framework in options.frameworks:
            for script in (SCRIPTS / framework).glob("*.py"):
                pool.submit(printed, script)
    for framework in options.frameworks:
        for script in sorted((SCRIPTS / framework).glob("*.py")):
            if script.stem.endswith("_fixed"):
                continue
            rows.append({"framework": framework, "script": script.stem})
            try:
                rows[-1] |= measured(script, options.runs, options.steady)
            except (subprocess.SubprocessError, ValueError, IndexError) as error:
                said = getattr(error, "stderr", None) or repr(error)
                print(f"{framework}/{script.name} failed: {said[-1500:]}", file=sys.stderr)
            table = pd.DataFrame(rows, columns=columns)
            if options.csv:
                table.to_csv(options.csv, index=False, float_format="%.4g")
    print(table.drop(columns="device").to_string(index=False, float_format="{:.3g}".format))
    print("", f"On {' and '.join(table['device'].dropna().unique())}", *summary(table), sep="\n")


if __name__ == "__main__":
    main()
