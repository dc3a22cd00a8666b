from functools import partial

import pytest

from tests.export import engines


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    if engines.postgres_programs() is None:
        pytest.skip("PostgreSQL's server is absent; .ci/run installs it with apt-get install postgresql")
    with engines.postgres_server() as database:
        yield partial(engines.in_postgres, database)


@pytest.fixture(scope="session")
def onnx():
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    return engines.in_onnx


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "onnx"])
def engine(request):
    """From a model and an Arrow table to probabilities and decisions."""
    embedded = {"duckdb": engines.in_duckdb, "sqlite": engines.in_sqlite}
    return embedded.get(request.param) or request.getfixturevalue(request.param)
