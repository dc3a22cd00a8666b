"""A shuffle leaves the order of rows to chance, so a frame's columns line up only if they share one."""

import numpy as np
import pandas as pd
import pytest

from oddsmith import InputError, metrics
from oddsmith.data.alignment import align
from oddsmith.data.inputs import matched
from oddsmith.design.chunks import aligned
from oddsmith.tables import ReadOptions, read
from oddsmith.tables.source import Source

dd = pytest.importorskip("dask.dataframe")

KEYS = np.random.default_rng(0).permutation(600)
LEFT = dd.from_pandas(pd.DataFrame({"key": KEYS, "a": 2 * KEYS}), npartitions=4)
RIGHT = dd.from_pandas(pd.DataFrame({"key": np.arange(600), "b": 3 * np.arange(600)}), npartitions=3)
MERGED = LEFT.merge(RIGHT, on="key")


@pytest.mark.parametrize("frame", [MERGED, MERGED.shuffle("a"), MERGED.drop_duplicates("key")])
def test_columns_of_one_frame_are_computed_together(frame):
    columns = matched(a=frame.a, b=frame.b + 0)
    np.testing.assert_array_equal(3 * columns["a"], 2 * columns["b"])
    assert metrics.auc(frame.a >= 600, frame.b / 1800) == 1
    table = read({"a": frame.a, "b": frame.b})
    assert len(table) == 600
    np.testing.assert_array_equal(3 * table.numbers("a"), 2 * table.numbers("b"))


def test_arrays_that_would_be_shuffled_apart_are_refused_with_a_remedy_that_works():
    with pytest.raises(InputError, match="persist"):
        aligned({name: MERGED[name].to_dask_array() for name in "ab"})
    kept = MERGED.persist()
    columns = matched(**{name: kept[name].to_dask_array() for name in "ab"})
    np.testing.assert_array_equal(3 * columns["a"], 2 * columns["b"])


def test_a_column_beside_a_frame_is_matched_by_its_index():
    frame = pd.DataFrame({"a": [1, 2, 3]})
    source = Source(dd.from_pandas(frame, 1), ReadOptions(), [], 10**9, beside={"b": frame.a[::-1]})
    assert next(source.batches()).numbers("b").tolist() == [1, 2, 3]


def test_matching_by_index_leaves_a_dask_frame_where_it_is():
    assert align(data=MERGED, y="a")["data"] is MERGED
