import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oddsmith import InputError, monitor
from oddsmith.tables.options import ReadOptions

OPTIONS = {"using": "model.json", "y": "risk", "by": "region"}


def findings(watch):
    """What does not depend on the last run, with rounding errors taken off."""
    found = watch.to_dict()
    own = {key: found[key] for key in found.keys() - {"problem", "repeated", "repair", "notes"}}
    return json.loads(json.dumps(own), parse_float=lambda text: f"{float(text):.7g}")


def carry_on(frame, **options):
    return monitor(data=frame, state="watch.json", **OPTIONS | options)


def months(frame):
    return [rows for _, rows in frame.groupby(frame.day.dt.month)]


@pytest.mark.parametrize("time", ["day", None])
def test_a_year_in_one_file_equals_twelve_monthly_runs(folder, stale, time):
    frame = stale.assign(age=stale.age.mask(stale.day.dt.month >= 11, 40))
    whole = monitor(data=frame, time=time, **OPTIONS)
    *_, last = (carry_on(rows, time=time) for rows in months(frame))
    assert (whole.alarm is not None, whole.drifted) == (True, ["age"])
    assert (last.alarm, last.change.began) == (whole.alarm, whole.change.began)
    assert last.change.damage.observed_rate == pytest.approx(whole.change.damage.observed_rate, rel=0.05)
    assert findings(last) | {"change": None} == findings(whole) | {"change": None}
    assert time is None or findings(last) == findings(whole)


@pytest.mark.parametrize("time", ["day", None])
def test_rows_that_are_given_again_count_once(folder, stale, time):
    first, second = stale[stale.day < "2026-05-01"], stale[stale.day.between("2026-05-01", "2026-08-15")]
    carry_on(first, time=time)
    watch, before = carry_on(second, time=time), Path("watch.json").read_bytes()
    for again in (second, first, pd.concat([first, second])):
        repeated = carry_on(again, time=time)
        assert (findings(repeated), repeated.repeated) == (findings(watch), len(again))
        assert Path("watch.json").read_bytes() == before
    grown = carry_on(stale, time=time)
    assert (grown.rows, grown.alarm) == (len(stale), monitor(data=stale, time=time, **OPTIONS).alarm)


@pytest.mark.parametrize("time", ["day", None])
def test_late_outcomes_are_judged_when_they_are_all_in(folder, stale, time):
    assert carry_on(stale.drop(columns="risk"), y=None, time=time).judged == 0
    early = carry_on(
        stale.assign(risk=stale.risk.where((stale.index < 2000) | (stale.risk == "bad"))), time=time
    )
    assert early.alarm is None
    assert 1400 < early.judged <= 2000
    assert findings(carry_on(stale, time=time)) == findings(monitor(data=stale, time=time, **OPTIONS))


def test_the_same_predictions_with_other_outcomes_are_other_rows(folder):
    random = np.random.default_rng(0)
    for _ in range(30):
        watch = monitor(y=random.random(100) < 0.2, prob=np.full(100, 0.2), state="watch.json")
    assert watch.rows == 3000


def test_a_revised_outcome_is_noted_and_not_counted_again(folder, stale):
    watch = carry_on(stale, time="day")
    again = carry_on(stale.assign(risk=stale.risk.mask(stale.index < 20, "bad")), time="day")
    assert findings(again) == findings(watch)
    assert "Outcomes have changed" in again.notes[0]


def test_drift_that_is_over_no_longer_fails_a_run(folder, loans):
    first, second, *_ = months(loans(12_500, 3))
    assert carry_on(first.assign(age=40), y=None, time="day").problem
    later = carry_on(second, y=None, time="day")
    assert (later.problem, later.drifted) == (False, ["age"])


def test_small_batches_and_any_order_give_the_same_findings(folder, stale):
    whole = findings(monitor(data="year.csv", time="day", **OPTIONS))
    stale.to_parquet("year.parquet")
    small = ReadOptions(batch_cells=1000)
    assert findings(monitor(data="year.parquet", time="day", reading=small, **OPTIONS)) == whole
    stale.sort_values("day", ascending=False, kind="stable").to_csv("backwards.csv", index=False)
    assert findings(monitor(data="backwards.csv", time="day", **OPTIONS)) == whole


def test_dates_are_read_as_the_whole_column_settles_them(folder, stale):
    written = stale.assign(day=stale.day.dt.strftime("%d/%m/%Y"))[40:]
    written.to_csv("day_first.csv", index=False)
    for data in (written, "day_first.csv"):
        assert monitor(data=data, time="day", **OPTIONS).periods[0].name == "2026-01-03 to 2026-01-31"


def test_a_table_that_is_too_large_to_sort_is_refused(folder, stale):
    pd.concat([stale[::-1]] * 10).to_parquet("backwards.parquet")
    with pytest.raises(InputError, match="too large to sort"):
        monitor(data="backwards.parquet", time="day", memory="10MB", **OPTIONS)


def test_bad_input_exits_with_2_and_leaves_the_state(folder, run, stale, model):
    for number, rows in enumerate(months(stale)[:4], 1):
        rows.to_csv(f"{number}.csv", index=False)
    rows.drop(columns="age").to_csv("narrow.csv", index=False)
    pd.concat([rows, rows.tail(1).assign(rate="high")]).to_csv("typo.csv", index=False)
    model.with_policy(model.policy.with_sampling(base_rate=0.1)).save("other.json")
    usual = ["--using", "model.json", "--target", "risk", "--time", "day", "--state", "watch.json"]
    assert [run("monitor", f"{number}.csv", *usual, "--strict").code for number in (1, 3)] == [0, 0]
    before = Path("watch.json").read_bytes()
    for arguments, message in [
        (["2.csv"], "out of order"),
        (["narrow.csv"], "no column 'age'"),
        (["typo.csv"], "'high'"),
        (["4.csv", "--using", "other.json"], "another model"),
        (["4.csv", "--cost-miss", "2"], "costs"),
        (["4.csv", "--by", "region"], "subgroups"),
        (["4.csv", "--state", "model.json"], "is an input"),
        (["4.csv", "--state", "other.json"], "monitor did not write it"),
    ]:
        result = run("monitor", arguments[0], *usual, *arguments[1:])
        assert (result.code, message in result.err) == (2, True), result.err
        assert Path("watch.json").read_bytes() == before
    assert json.loads(run("monitor", "4.csv", *usual, "--json").out)["rows"] == 1513


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:500],
        lambda text: "",
        lambda text: text.replace('"version":1', '"version":2'),
        lambda text: text.replace('"first_row":1,', '"first_row":2,'),
    ],
)
def test_a_damaged_state_is_refused(folder, stale, damage):
    carry_on(stale[:100])
    Path("watch.json").write_text(damage(Path("watch.json").read_text()))
    with pytest.raises(InputError, match=r"Cannot carry on from watch\.json"):
        carry_on(stale[100:])


def test_runs_at_once_take_turns(folder, stale):
    with ThreadPoolExecutor(4) as pool:
        sizes = pool.map(lambda start: carry_on(stale[start : start + 500]).rows, range(0, 2000, 500))
    assert sorted(sizes) == [500, 1000, 1500, 2000]
