"""Time contestants in one run, and compare ours with the fastest peer that is as accurate."""

import gc
import math
import os
import subprocess
import threading
import time
import warnings
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path

import psutil

DATA = Path(os.environ.get("ODDSMITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
SLOW = 10.0  # seconds; a call this long is timed once, since warming up is a small part of it
OUT_OF_REACH = 3  # times as slow as an accurate peer, which no warming up or repeat would make good


@dataclass
class Timing:
    seconds: float
    megabytes: float
    result: object
    reached: float | None = None  # the objective at the result, once a race has found it


def _watched(call):
    """One call, with the most resident memory that it added, sampled every 2 ms."""
    process, done = psutil.Process(), threading.Event()
    gc.collect()
    readings = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            readings.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    try:
        result = call()
    finally:
        seconds = time.perf_counter() - start
        done.set()
        watcher.join()
    return Timing(seconds, (max(readings) - readings[0]) / 1e6, result)


def measure(call, may_count=lambda timing: True):
    """The best warm time of `call()`, over about a second of repeats, which end if it cannot count."""
    with warnings.catch_warnings(action="ignore"):
        time.sleep(0.2)  # lets the previous contestant's BLAS threads stop spinning
        timing = _watched(call)
        times = []
        while timing.seconds < SLOW and (not times or (sum(times) < 1.5 and len(times) < 200)):
            if (times or timing.seconds > 1) and not may_count(timing):
                break
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
            timing.seconds = min(times)
    return timing


def process(*command):
    """A contestant that is a whole process."""
    return lambda: subprocess.run([str(part) for part in command], check=True, capture_output=True).stdout


def on_public_data(case):
    """Skip `case` where the data sets, which are not ours to ship, are absent."""

    @wraps(case)
    def if_present(*arguments, **options):
        return (
            case(*arguments, **options)
            if DATA.is_dir()
            else print("skipped: the public data sets are absent")
        )

    return if_present


def _row(name, timing, value, remark=""):
    shown = "" if value is None else f"{value:.10g}"
    print(
        f"  {name:<38}{timing.seconds:>10.4f} s{timing.megabytes:>7.0f} MB {shown:>17}  {remark}", flush=True
    )


def race(title, ours, peers, *, target, objective=None, tolerance=1e-6, absolute=0.0):
    """Print each contestant's time, memory and objective, then the ratio of the fastest peer's time to ours.

    A peer is a call, or a list of calls from its default settings to its tightest, of which the first
    accurate one counts. Accurate is within the share `tolerance` of the lowest objective seen, or within
    `absolute` of it. Where no peer gets there, their default settings count. A peer that is in several
    races may be given as its `Timing`.
    """
    print(f"\n{title}", flush=True)
    mine = measure(ours)
    value = objective(mine.result) if objective else None
    _row("oddsmith", mine, value)
    lowest, defaults, tried = value, [], []

    def accurate(reached):
        return objective is None or reached - lowest <= max(tolerance * abs(lowest), absolute)

    def reached_in(timing):
        if objective and timing.reached is None:
            timing.reached = objective(timing.result)
        return timing.reached

    def may_count(timing, is_default):
        fastest = min((seconds for seconds, _, other in tried if accurate(other)), default=math.inf)
        if accurate(reached_in(timing)):
            return timing.seconds < OUT_OF_REACH * fastest
        return is_default and fastest == math.inf

    for name, settings in peers.items():
        for step, call in enumerate(settings if isinstance(settings, list) else [settings]):
            timing = (
                call if isinstance(call, Timing) else measure(call, partial(may_count, is_default=not step))
            )
            reached = reached_in(timing)
            lowest = min(lowest, reached) if objective else None
            _row(name + " (tighter)" * (step > 0), timing, reached, "" if accurate(reached) else "short")
            tried.append((timing.seconds, name, reached))
            if step == 0:
                defaults.append(tried[-1])
            # Tighter settings are only slower, so they cannot beat an accurate peer that is faster.
            if any(accurate(other) and seconds <= timing.seconds for seconds, _, other in tried):
                break
    level = [entry for entry in tried if accurate(entry[2])]
    seconds, name, _ = min(level or defaults)
    ratio = seconds / mine.seconds
    verdict = (
        "MISSED: ours is less accurate" if not accurate(value) else "met" if ratio >= target else "MISSED"
    )
    print(
        f"  ratio {ratio:.2f}x over {name}{'' if level else ' at its defaults'}; target {target}x {verdict}"
    )
    return ratio


def limit(title, call, *, seconds):
    """Print the time of `call` against an absolute target."""
    print(f"\n{title}", flush=True)
    timing = measure(call)
    _row("oddsmith", timing, None, f"target {seconds} s {'met' if timing.seconds <= seconds else 'MISSED'}")
    return timing
