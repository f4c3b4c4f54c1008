"""CPU time and peak memory of each command, on a usual file and on one ten times its size."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import common
from commands import POOLS

USUAL_ROWS = {"text": 20_000, "table": 50_000, "images": 100_000}


def cost(work, *arguments):
    """CPU seconds, and the peak of private memory, which leaves out a mapped file. Linux only."""
    line = [sys.executable, "-m", "arpal", arguments[0], "project", *arguments[1:]]
    with subprocess.Popen(line, cwd=work, stdout=subprocess.DEVNULL) as process:
        peak = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            _, _, rest = Path(f"/proc/{process.pid}/status").read_text().partition("RssAnon:")
            peak = max(peak, int(rest.split()[0]) if rest else 0)
            time.sleep(0.02)
    _, status, usage = ended
    assert status == 0, line
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {peak / 1024:,.0f} MB"


def measure(make_pool, folder, work, n_rows):
    data, y = make_pool(folder, work, n_rows)
    costs = {"init": cost(work, "init", data)}
    for name in ("1.csv", "2.csv", "3.csv"):
        costs["query"] = cost(work, "query", "-n", "100", "-o", name)
        batch = pd.read_csv(work / name)
        batch.assign(label=y[batch.arpal_row]).to_csv(work / name, index=False)
        costs["teach"] = cost(work, "teach", name)
    costs["predict"] = cost(work, "predict", "-o", "out.csv")
    return [f"{(work / data).stat().st_size / 2**20:,.0f} MB", *costs.values()]


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--pools", nargs="+", choices=POOLS, default=list(POOLS))
    arguments = parser.parse_args()

    def rows():
        for pool in arguments.pools:
            for n_rows in (USUAL_ROWS[pool], 10 * USUAL_ROWS[pool]):
                with tempfile.TemporaryDirectory() as work:
                    costs = measure(POOLS[pool], arguments.data, Path(work), n_rows)
                yield [pool, f"{n_rows:,}", *costs]

    print(common.machine())
    header = ["pool", "rows", "file", "init", "query", "teach", "predict"]
    common.print_table("CPU time and peak private memory, at 300 labels", header, rows())


if __name__ == "__main__":
    main()
