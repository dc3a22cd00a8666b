from functools import partial

import numpy as np
import pytest


@pytest.fixture(scope="session")
def rows():
    """Correlated columns in different units, two classes and three, and weights."""
    random = np.random.default_rng(0)
    x = random.normal(size=(6000, 6)) @ random.normal(size=(6, 6)) * [1, 1, 10, 0.1, 1, 1]
    score = x @ [0.5, -0.5, 0.03, 2, 0, 0.2] + random.logistic(size=len(x))
    return x, (score > 1).astype(int), np.digitize(score, [-1, 1]), random.uniform(0.5, 2, len(x))


@pytest.fixture(scope="session")
def start_cluster():
    """Starts two workers in this process, which talk over loopback as separate ones would."""
    distributed = pytest.importorskip("distributed")
    return partial(
        distributed.LocalCluster,
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="session")
def cluster(start_cluster):
    with start_cluster() as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with cluster.get_client() as client:
        yield client
