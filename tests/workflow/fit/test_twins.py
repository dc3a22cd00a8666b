"""What a fit reports on tables whose rows have twins is what strangers show."""

import numpy as np
import pandas as pd
import pytest

import oddsmith
from benchmarks import awkward_tables as tables


@pytest.fixture(autouse=True)
def few_fresh_cases(monkeypatch):
    monkeypatch.setattr(tables, "FRESH", 2000)


def patients(**options):
    return tables.patients(np.random.default_rng(0), **options)


def log_loss(model, frame, positive=1, target="y"):
    return oddsmith.metrics.log_loss(frame[target] == positive, model.predict_proba(frame)[:, 1])


@pytest.mark.parametrize("options", [{"name": "patient_id"}, {"name": "patient_id", "text": True}, {}])
def test_a_coin_toss_for_each_patient_cannot_be_predicted(options):
    train, fresh, _ = patients(**options)
    model = oddsmith.fit(train, "y", model="linear" if options else "trees")
    assert model.audit.metrics["auc"].value < 0.6
    assert model.audit.metrics["log_loss"].value > 0.95 * log_loss(model, fresh)
    assert model.record.encoder.inputs == ["age", "height"]
    assert f"each {options.get('name', 'group of twins')} kept whole" in model.audit.sample.held_out.how


@pytest.mark.parametrize("option", ["keep", "categorical"])
def test_a_column_that_the_user_names_is_an_input(option):
    train = patients(name="patient_id").train
    model = oddsmith.fit(train, "y", model="linear", report=False, **{option: "patient_id"})
    assert "patient_id" in model.record.encoder.inputs
    assert not model.record.notes


@pytest.mark.parametrize("visits", [2, 5])
@pytest.mark.parametrize("how", ["dropped", "address", "unnamed"])
def test_people_are_kept_whole_by_a_column_that_the_encoder_leaves_out(how, visits):
    train = patients(name="patient_id", text=True, visits=visits).train.drop(columns="height")
    if how != "dropped":
        train["c"] = train.pop("patient_id") + "@example.org" * (how == "address")
    model = oddsmith.fit(train, "y", model="linear", drop="patient_id" if how == "dropped" else None)
    assert f"each {'patient_id' if how == 'dropped' else 'c'} kept whole" in model.audit.sample.held_out.how


def test_a_category_whose_rare_levels_are_pooled_stays_an_input():
    train = tables.postcodes(np.random.default_rng(0), levels=800, name="c", skew=0).train
    assert "c" in oddsmith.fit(train, "y", model="linear", report=False).record.encoder.inputs


def test_an_identifier_alone_is_refused():
    with pytest.raises(oddsmith.InputError, match=r"'patient_id' only names a person.*--keep"):
        oddsmith.fit(patients(name="patient_id").train[["patient_id", "y"]], "y")


def test_a_streamed_table_loses_its_identifier_too(tmp_path):
    patients(people=3000, visits=20, name="patient_id").train.to_parquet(tmp_path / "visits.parquet")
    model = oddsmith.fit(tmp_path / "visits.parquet", "y", model="linear", memory="8MB")
    assert any("random sample" in note for note in model.record.notes)
    assert model.record.encoder.inputs == ["age", "height"]
    assert "each patient_id kept whole" in model.audit.sample.held_out.how


def test_every_loan_twice_with_a_column_of_noise(data):
    loans = pd.read_csv(data / "tables" / "german_credit_tidy.csv")
    frame = pd.concat([loans[:700], loans], ignore_index=True)
    frame["noise"] = np.random.default_rng(0).normal(size=len(frame))
    model = oddsmith.fit(frame[:1400], "risk", positive="bad", model="trees")
    fresh = log_loss(model, frame[1400:], "bad", "risk")
    assert fresh < 0.55
    assert model.audit.metrics["log_loss"].value > 0.95 * fresh


def test_a_drifting_file_is_judged_on_later_rows():
    train, fresh, _ = tables.drifting(np.random.default_rng(0), turn=3)
    model = oddsmith.fit(train, "y", model="linear")
    assert model.audit.sample.held_out.how == "rows later in the file than those fitted"
    assert model.audit.metrics["log_loss"].value > 0.9 * log_loss(model, fresh)


@pytest.mark.parametrize("options", [{"group": "patient_id"}, {}])
def test_test_rows_of_training_patients_are_not_judged(options):
    train, fresh, _ = patients(name="patient_id")
    model = oddsmith.fit(train, "y", model="linear", test=pd.concat([train[:200], fresh[:300]]), **options)
    assert model.audit.metrics["log_loss"].value == pytest.approx(log_loss(model, fresh[:300]))
    assert "200 of the 500 test rows have the same patient_id as a training row" in str(model.audit)


def test_a_test_table_of_copies_gives_way_to_held_out_rows():
    train = tables.copies(np.random.default_rng(0), noise=1).train
    model = oddsmith.fit(train, "y", model="linear", test=train[:300].assign(z0=0.0))
    assert model.audit.sample.held_out.how == "5-fold cross-validation, each group of twins kept whole"
    assert "300 of the 300 test rows are copies or twins of a training row" in str(model.audit)


def uneven_visits(name):
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(300), random.integers(1, 9, 300))
    y = random.logistic(size=len(person)) < 3 * random.normal(size=300)[person]
    table = {name: [f"Q{one}z" for one in person], "age": random.integers(20, 80, 300)[person], "y": y}
    return (
        pd.DataFrame(table)
        .assign(x=random.normal(size=len(y)), patient_id=person)
        .sample(frac=1, random_state=0)
    )


@pytest.mark.parametrize("name", ["kunde", "who"])
def test_a_label_that_fixes_an_age_names_a_person(name):
    model = oddsmith.fit(uneven_visits(name).drop(columns="patient_id"), "y", model="linear", report=False)
    assert model.inputs == ["age", "x"]


@pytest.mark.parametrize("given", [{}, {"group": "patient_id"}])
def test_a_label_of_one_group_each_is_not_saved(given):
    model = oddsmith.fit(
        uneven_visits("next_of_kin").drop(columns="age"), "y", model="linear", report=False, **given
    )
    assert model.inputs == ["x"]
