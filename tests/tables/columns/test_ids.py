"""Ids and row numbers are known by their values, whatever they are called and whichever program left them."""

import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
ROWS = 600
FILTERED = np.sort(RANDOM.choice(2 * ROWS, ROWS, replace=False))


@pytest.mark.parametrize(
    "values",
    [
        np.arange(ROWS) + 100_001,
        FILTERED,
        RANDOM.permutation(FILTERED),  # after a split
        np.arange(ROWS) * 10 + 5000,
        np.cumsum(RANDOM.integers(1, 400, ROWS)),  # a few of a large system's numbers
        np.arange(ROWS) % 150 + (np.arange(ROWS) // 150 << 33),  # Spark's monotonically_increasing_id
        np.arange(ROWS)[::-1].astype(float),
        np.where(np.arange(ROWS) % 3, np.arange(ROWS) + 7000, np.nan),
        np.append(np.arange(ROWS - 3), [5, 6, 7]),  # with a few rows twice
        [f"{'PC ' * (row % 5 == 0)}{row * 37}" for row in range(ROWS)],
        [f"A-{row}" if row % 2 else "N/A" for row in range(ROWS)],
    ],
)
def test_an_id_is_dropped_under_any_name_unless_it_is_kept(learnt, values):
    assert learnt({"applicant": values}).dropped["applicant"].text == "an id"
    assert not learnt({"applicant": values}, keep=["applicant"]).dropped


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.integers(18, 90, ROWS),
        RANDOM.integers(0, 2000, ROWS),
        RANDOM.integers(20_000, 200_000, ROWS),
        np.unique(RANDOM.lognormal(11, 0.6, ROWS).astype(int)),  # a table sorted by income
        np.arange(ROWS) % 24,
        np.arange(ROWS) // 5,  # whether these name people depends on the outcomes
        1_700_000_000 + np.arange(ROWS) * 3600,
    ],
)
def test_a_measurement_in_whole_numbers_is_no_id(learnt, values):
    assert not learnt({"x": values}).dropped


@pytest.mark.parametrize("index", [FILTERED * 50, np.arange(ROWS) % 100, RANDOM.choice(10**6, ROWS)])
def test_a_frame_s_index_is_dropped_as_written_and_as_read_back(learnt, index, tmp_path):
    pd.DataFrame(RANDOM.normal(size=(ROWS, 2)), columns=["a", "b"], index=index).to_csv(
        path := tmp_path / "frame.csv"
    )
    assert learnt(path).inputs == learnt(pd.read_csv(path)).inputs == ["a", "b"]


def test_a_wide_file_is_read_as_a_narrow_one_is(learnt, tmp_path):
    frame = pd.DataFrame(RANDOM.poisson(30, (40, 300))).add_prefix("g")
    frame["g3"], frame["g150"], frame["g299"] = np.arange(40), ["007", "010"] * 20, ["a", "b"] * 20
    frame.to_csv(path := tmp_path / "wide.csv", index=False)
    wide, narrow = learnt(path), learnt(frame[["g2", "g3", "g150", "g299"]])
    assert wide.dropped == narrow.dropped and wide.categories == narrow.categories
    assert wide.numbers[2] == narrow.numbers[0]
