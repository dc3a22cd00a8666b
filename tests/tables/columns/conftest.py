import numpy as np
import pytest

import oddsmith
from oddsmith.tables import read
from oddsmith.tables.columns.encoder import learn_encoder


@pytest.fixture
def learnt():
    """The encoder of some columns, beside one that is sure to be usable."""

    def learnt(columns, options=None, **described):
        table = read(columns, options)
        if isinstance(columns, dict):
            table = read(columns | {"filler": np.arange(len(table)) % 2}, options)
        return learn_encoder(table, table.names, **described)

    return learnt


@pytest.fixture
def fitted(tmp_path):
    """A nearly unpenalised linear model of `y` from the column `x`, saved and loaded again."""

    def fitted(x, y, **options):
        options = {"model": "linear", "C": 1e4, "report": False} | options
        oddsmith.fit({"x": x, "y": y}, "y", **options).save(tmp_path / "model.json")
        return oddsmith.load(tmp_path / "model.json")

    return fitted


@pytest.fixture
def shares(fitted):
    """Fits 100 rows of each cell, with exactly these shares of positives, and gives the risks it predicts."""

    def shares(truth, column=list, **options):
        y = np.concatenate([np.arange(100) < round(100 * share) for share in truth.values()])
        model = fitted(column([cell for cell in truth for _ in range(100)]), y, **options)
        return model.predict_proba({"x": column(list(truth))})[:, 1]

    return shares
