"""Which lines of a file are rows of data."""

import gzip
import warnings

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import InputError
from oddsmith.errors import InputWarning
from oddsmith.tables import ReadOptions, read

RANDOM = np.random.default_rng(0)
SCORES = pd.DataFrame({"name": [f"case {i}" for i in range(300)], "p": RANDOM.random(300).round(3)})
SCORES["y"] = (RANDOM.random(300) < SCORES.p).astype(int)
TEXT = SCORES.to_csv(index=False)
TOTALS = f"{SCORES.p.sum():.1f},{SCORES.y.sum()}"
MEANS = f"{SCORES.p.mean():.2f},{SCORES.y.mean():.2f}"


@pytest.fixture(scope="module")
def model():
    return oddsmith.fit(SCORES.assign(q=SCORES.p**2), "y", drop="name", model="linear", report=False)


@pytest.mark.parametrize("row", [0, 150, 299])
@pytest.mark.parametrize(("name", "separator"), [("new.csv", ","), ("new.tsv", "\t"), ("new.jsonl", None)])
def test_a_row_whose_cells_are_all_empty_is_scored(model, tmp_path, name, separator, row):
    new = pd.DataFrame({"p": SCORES.p, "q": SCORES.p**2})
    new.loc[row] = np.nan
    if separator:
        new.to_csv(tmp_path / name, index=False, sep=separator)
    else:
        new.to_json(tmp_path / name, orient="records", lines=True)
    np.testing.assert_allclose(model.predict_proba(tmp_path / name), model.predict_proba(new), atol=1e-9)


def test_predict_keeps_an_empty_row_of_a_workbook_but_not_its_padding(model, run, saved, tmp_path):
    model.save(tmp_path / "model.json")
    pd.DataFrame({"p": [0.1, None, 0.9], "q": [0.01, None, 0.8]}).to_excel(tmp_path / "new.xlsx", index=False)
    assert run("predict", tmp_path / "model.json", tmp_path / "new.xlsx").out.count("\n") == 4
    result = run("predict", tmp_path / "model.json", saved("p,q\n0.1,0\n\n,\n0.9,1\n,\n,\n"))
    assert result.out.count("\n") == 4
    assert "Left out 2 empty rows" in result.err


def test_an_empty_row_among_a_workbook_s_full_ones_is_a_spacer(tmp_path):
    SCORES.reindex([0, 1, -1, 2]).to_excel(tmp_path / "new.xlsx", index=False)
    with pytest.warns(InputWarning, match="1 empty row"):
        assert len(read(tmp_path / "new.xlsx", ReadOptions().for_scoring())) == 3


@pytest.mark.parametrize("batch_cells", [200, 2_000_000])
@pytest.mark.parametrize(
    "footer",
    [
        f"Total,{TOTALS}\n",
        f",,\nGrand total:,{TOTALS}\nAverage,{MEANS}\n",
        f",{TOTALS}\n",
        f"Mean,{MEANS}\n",
        "Total,999,999\n",
        "TOTAL,,\n",
        ",,\nSource: the ledger,,\nPrinted in May,,\n",
    ],
)
def test_totals_and_footnotes_are_left_out_with_a_note(saved, footer, batch_cells):
    with pytest.warns(InputWarning) as notes:
        table = read(saved(TEXT + footer), ReadOptions(batch_cells=batch_cells))
    assert table.numbers("p").tolist() == SCORES.p.tolist()
    assert "a total or a footnote" in str(notes[0].message)


@pytest.mark.parametrize(("label", "above"), [("North Total", False), ("SUBTOTAL", False), ("Total", True)])
def test_subtotals_are_left_out_with_a_note(saved, label, above):
    text = "name,p,y\n"
    for part in (SCORES[:100], SCORES[100:180], SCORES[180:]):
        lines = [part.to_csv(index=False, header=False), f"{label},{part.p.sum():.2f},{part.y.sum()}\n"]
        text += "".join(lines[:: -1 if above else 1])
    with pytest.warns(InputWarning, match="totals among the rows"):
        assert read(saved(f"{text}Grand Total,{TOTALS}\n")).numbers("p").tolist() == SCORES.p.tolist()


def test_a_level_called_total_is_data(saved):
    cover = SCORES.assign(name=np.where(np.arange(300) % 7 == 3, "Total", "Partial"))
    assert len(read(saved(cover.to_csv(index=False)))) == 300


@pytest.mark.parametrize("units", ["-,(0 to 1),flag\n", ",share,\n", "[text],%,\n"])
def test_a_row_of_units_is_left_out_with_a_note(saved, units):
    with pytest.warns(InputWarning, match="units"):
        table = read(saved(TEXT.replace("y\n", "y\n" + units, 1)))
    assert table.numbers("p").tolist() == SCORES.p.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "cover,amount\nPartial,100\nNone,0\nPartial,250\nPartial,75\nTotal,9000\n",
        "rating,amount\nGood,10\nPoor,30\nGood,25\nPoor,75\nAverage,20\n",
        "a,b\n1,1\n2,2\n3,3\n4,4\n50,60\n",
        "message,label\nhi there,ham\nwin now,spam\ncall me,ham\nfree cash,spam\nsee you,\n",
        "id,amount\nA1,refused\nA2,5\nA3,6\nA4,7\nA5,8\n",
    ],
)
def test_data_that_only_looks_like_a_total_or_units_is_kept(saved, text):
    with warnings.catch_warnings(action="error"):
        assert len(read(saved(text))) == 5


def test_a_workbook_s_numbers_stay_numbers_under_a_total_and_units(run, tmp_path):
    rows = [["", "share", ""], *SCORES.to_numpy().tolist(), ["Total", SCORES.p.sum(), SCORES.y.sum()]]
    pd.DataFrame(rows, columns=SCORES.columns).to_excel(path := tmp_path / "book.xlsx", index=False)
    with pytest.warns(InputWarning):
        assert read(path).columns["p"].to_pylist() == SCORES.p.tolist()
    result = run("audit", path, "--target", "y", "--prob", "p")
    assert (result.code, result.out.count("Left out"), result.err) == (0, 2, "")
    assert "units beneath the header" in oddsmith.fit(path, "y", model="linear").audit.to_html()


@pytest.mark.parametrize("separator", [",", "\t", ";", " "])
def test_r_s_row_names_are_an_index(saved, separator):
    lines = ['"p" "y"', *(f'"{7 * i}" {p} {y}' for i, (_, p, y) in enumerate(SCORES.to_numpy()))]
    table = read(saved("\n".join(lines).replace(" ", separator), "table.txt"))
    assert table.numbers("p").tolist() == SCORES.p.tolist()
    assert oddsmith.fit(table, "y", model="linear", report=False).inputs == ["p"]


def test_an_unquoted_decimal_comma_is_not_taken_for_row_names(saved):
    with pytest.raises(InputError, match=r"Line 2 .* more than 2 cells"):
        read(saved("id,p\n1,0,5\n2,0,7\n"))


@pytest.mark.parametrize("batch_cells", [1, 2_000_000])
def test_quoted_line_breaks_survive_any_cut_into_batches(saved, batch_cells):
    notes = [f'line\n"{i}"\r\n' * (i % 4) + "end" for i in range(400)]
    text = pd.DataFrame({"i": range(400), "note": notes}).to_csv(index=False)
    assert read(saved(text), ReadOptions(batch_cells=batch_cells)).texts("note") == notes
    with pytest.raises(InputError, match=f"Line {text.count(chr(10)) + 1:,} .* unclosed quote"):
        read(saved(text + '400,"cut\n401,"whole"\n'), ReadOptions(batch_cells=batch_cells))


@pytest.mark.parametrize("name", ["table.csv.gz", "table.jsonl.gz", "table.npz", "table.xlsx"])
def test_a_flipped_bit_never_changes_what_is_read(saved, tmp_path, name):
    path, frame = tmp_path / name, SCORES[["p", "y"]]
    if name.endswith(".gz"):
        text = frame.to_csv(index=False) if "csv" in name else frame.to_json(orient="records", lines=True)
        path.write_bytes(gzip.compress(text.encode()))
    elif name.endswith(".npz"):
        np.savez(path, **frame)
    else:
        frame.to_excel(path, index=False)
    whole, refused = path.read_bytes(), 0
    for place in np.random.default_rng(1).integers(len(whole), size=30):
        try:
            table = read(saved(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :], name))
        except InputError as error:
            refused += "damaged" in str(error)
        else:
            assert table.numbers("p").tolist() == SCORES.p.tolist()
    assert refused >= 15
