"""Past one machine's memory: a streamed file against plain scans, and a cluster against dask-ml."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import duckdb
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import synthetic
from benchmarks.harness import measure, race
from benchmarks.linear_peers import objective, parts
from oddsmith import LinearClassifier
from oddsmith.design.cluster import Cluster

GROUP_ROWS, NUMBERS, GROUPS = 250_000, 40, 50  # 4 GB in all
PEAK = 1300  # MB, under a budget of 1 GB

# The command itself reports its peak, since a child's usual count starts from its parent's.
WATCHED = """
import atexit, pathlib, sys
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text(), file=sys.stderr))
from oddsmith.cli import main
main()
"""


def _write_table(path, groups):
    random = np.random.default_rng(0)
    slopes, effects = random.normal(size=NUMBERS) / 4, random.normal(size=12) / 2
    writer = None
    for _ in range(groups):
        x, shop = random.standard_normal((NUMBERS, GROUP_ROWS)), random.integers(12, size=GROUP_ROWS)
        y = slopes @ x + effects[shop] - 3 + random.logistic(size=GROUP_ROWS) > 0
        shops = pa.array([f"shop {i}" for i in range(12)]).take(shop)
        table = pa.table({f"x{i}": x[i] for i in range(NUMBERS)} | {"shop": shops, "y": y.astype(np.int8)})
        writer = writer or pq.ParquetWriter(path, table.schema, use_dictionary=["shop", "y"])
        writer.write_table(table)
    writer.close()


def _command(*arguments):
    start = time.perf_counter()
    command = [sys.executable, "-c", WATCHED, *map(str, arguments), "--memory", "1GB"]
    status = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    seconds, peak = time.perf_counter() - start, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1.024e-3
    verdict = "met" if peak < PEAK else "MISSED"
    print(f"  {arguments[0]:<38}{seconds:>10.2f} s{peak:>7.0f} MB  target {PEAK} MB {verdict}", flush=True)
    return seconds


def _scans(path):
    """Every cell is decoded and nothing is kept."""
    return {
        "DuckDB": lambda: duckdb.execute(
            "select sum(hash(columns(*))) from read_parquet(?)", [str(path)]
        ).fetchall(),
        "Arrow": lambda: sum(map(len, pq.ParquetFile(path, pre_buffer=False).iter_batches())),
    }


def streaming():
    if not sys.platform.startswith("linux"):
        return print("\nStreaming: skipped, because peak memory is read from Linux.")
    fits = []
    for groups in (GROUPS // 10, GROUPS):
        with TemporaryDirectory() as folder:
            table, model, scored = (
                Path(folder, name) for name in ("table.parquet", "model.json", "scored.parquet")
            )
            _write_table(table, groups)
            os.sync()
            print(f"\n{table.stat().st_size / 1e9:.1f} GB of Parquet, {groups * GROUP_ROWS:,} rows, in 1 GB")
            scans = {name: measure(scan).seconds for name, scan in _scans(table).items()}
            fits.append(_command("fit", table, "--target", "y", "--model", "linear", "-o", model))
            for name, seconds in scans.items():
                ratio = fits[-1] / seconds
                target = f"; target 10 {'met' if ratio <= 10 else 'MISSED'}" * (groups == GROUPS)
                print(f"  {'a plain scan by ' + name:<38}{seconds:>10.2f} s  the fit is {ratio:.1f}{target}")
            _command("predict", model, table, "-o", scored)
            _command(
                "audit",
                scored,
                "--target",
                "y",
                "--prob",
                "probability",
                "--by",
                "shop",
                "--report",
                Path(folder, "audit.html"),
            )
    return print(f"  ten times the rows take {fits[1] / fits[0]:.1f} times as long")


def _spread(client, values):
    """In 8 chunks. They are copied, since one that arrives at an odd address slows every contestant."""
    import dask.array as da

    chunks = [da.from_delayed(client.scatter(part), part.shape, part.dtype) for part in np.split(values, 8)]
    return da.concatenate(chunks).map_blocks(np.copy).persist()


def _passes(rows, labels):
    """Everything that the machine sends is counted, Dask's own messages included."""
    costs, total = [], Cluster.total

    def metered(self, function):
        sent, start = psutil.net_io_counters().bytes_sent, time.perf_counter()
        sums = total(self, function)
        seconds = time.perf_counter() - start
        costs.append(f"{(psutil.net_io_counters().bytes_sent - sent) / 1e3:,.0f} kB in {seconds:.3f} s")
        return sums

    with patch.object(Cluster, "total", metered):
        LinearClassifier().fit(rows, labels)
    print(f"  {len(costs)} passes over {rows.numblocks[0]} chunks: {'; '.join(costs)}")


def cluster():
    try:
        from dask_ml.linear_model import LogisticRegression
        from distributed import LocalCluster, wait
    except ImportError:
        return print("\nA cluster: skipped, because dask-ml is not installed.")
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=min(os.cpu_count(), 8), **settings) as local, local.get_client() as client:
        for kind in ("independent", "correlated"):
            x, y = synthetic.dense(1_000_000, 50, kind)
            rows, labels = _spread(client, x), _spread(client, y)
            wait([rows, labels])

            def peer(solver, rows=rows, labels=labels, **options):
                return lambda: parts(LogisticRegression(solver=solver, **options).fit(rows, labels))

            race(
                f"Logistic, 1,000,000 x 50, {kind}, in 8 chunks on {len(local.workers)} workers",
                lambda rows=rows, labels=labels: parts(LinearClassifier().fit(rows, labels)),
                {
                    f"dask-ml {solver}": [peer(solver), peer(solver, tol=1e-8)]
                    for solver in ("newton", "lbfgs")
                },
                objective=objective(x, y),
                target=5,
            )
            _passes(rows, labels)
        # So many small chunks show what each costs the scheduler.
        wait(small := [values.rechunk({0: 2500}).persist() for values in (rows, labels)])
        _passes(*small)
    return None
