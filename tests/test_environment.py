"""What Oddsmith assumes of the machine and the process that it runs in."""

import subprocess
import sys

import pytest
from numba.core import caching
from threadpoolctl import threadpool_limits

from oddsmith.compiling import compiled
from oddsmith.tables.budget import cgroup_limits
from oddsmith.threads import serial_blas, thread_count

V1_UNLIMITED = 9223372036854771712


@pytest.mark.parametrize(
    ("groups", "limits", "least"),
    [
        ("0::/\n", {"memory.max": 7}, 7),
        ("0::/jobs/42\n", {"jobs/memory.max": 5, "jobs/42/memory.max": "max", "other/memory.max": 1}, 5),
        ("5:cpu:/a\n4:memory:/docker/abc\n", {"memory/memory.limit_in_bytes": 3}, 3),
        (
            "4:memory,hugetlb:/slurm/job:1\n0::/\n",
            {"memory/memory.limit_in_bytes": V1_UNLIMITED, "memory/slurm/job:1/memory.limit_in_bytes": 2},
            2,
        ),
        ("", {}, None),
    ],
)
def test_the_memory_limit_is_the_least_above_this_process(tmp_path, groups, limits, least):
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": f"{n}\n" for name, n in limits.items()}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert min(cgroup_limits(tmp_path), default=None) == least


def test_the_thread_count_follows_the_limit_in_force():
    for limit in (1, 2, 1):
        with threadpool_limits(limit):
            assert thread_count() == limit
            with serial_blas(), serial_blas():
                assert thread_count() == limit
            assert thread_count() == limit


def test_loops_are_compiled_where_no_cache_can_be_written(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert compiled(lambda x: x + 1)(1) == 2


def test_documented_names_need_only_import_oddsmith():
    program = (
        "import sys, oddsmith\n"
        "assert oddsmith.tables.read_costs(3) == 3 and oddsmith.tables.ReadOptions().header\n"
        "assert {'auc', 'log_loss'} <= set(dir(oddsmith.metrics)) and 'read' in dir(oddsmith.tables)\n"
        "assert 'fit' in dir(oddsmith) and not hasattr(oddsmith, 'nothing')\n"
        "assert not {'sklearn', 'numba', 'matplotlib', 'duckdb'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
