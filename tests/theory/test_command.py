import json

import matplotlib
import pytest
from matplotlib.figure import Figure

from oddsmith import losses, theory
from oddsmith.display.plots.loss import conditional_risks, loss_curve, psi_curve, simplex


def test_one_loss_gets_a_verdict_and_a_bound(run):
    result = run("loss", "max(0, 1 - u)**2", "--excess", 0.04)
    assert result.code == 0
    for text in ("yes (proved)", "t = 0.6", "a gap of 0.36", "at most 0.2 per row"):
        assert text in result.out


def test_a_failing_loss_shows_its_witness_and_is_no_error(run):
    result = run("loss", "exp(u)")
    assert result.code == 0
    assert "NO (proved)" in result.out
    assert "Witness        at eta = 0.75 the best score is t = -0.5493" in result.out


def test_json_is_strict(run):
    found = json.loads(run("loss", "hinge", "--eta", 1, "--excess", 0.04, "--json").out)
    assert found["minimizers"] == [[1, "inf"]]
    assert (found["calibrated"], found["proved"], found["slope_at_zero"]) == (True, True, -1)
    assert found["regret_bound"] == pytest.approx(0.04)


def test_unequal_costs_give_each_route_that_exists(run):
    hinge, squared = json.loads(
        run("loss", "hinge", "squared", "--excess", 0.04, "--cost-miss", 9, "--json").out
    )
    assert (hinge["regret_bound"], hinge["weighted_regret_bound"]) == (None, pytest.approx(0.04))
    assert squared["regret_bound"] == pytest.approx(10 * 0.1)
    assert "no bound" in run("loss", "hinge", "--excess", 0.04, "--cost-miss", 9).out


def test_a_noise_condition_is_shown_as_an_assumption(run):
    out = run("loss", "squared_hinge", "--excess", 0.01, "--massart", 0.5).out
    assert "at most 0.02 per row" in out
    assert "Assuming" in out


def test_no_argument_lists_the_catalogue_and_several_are_compared(run):
    members = [losses.get(family).name.split()[0] for family in losses.FAMILIES]
    assert [line.split()[0] for line in run("loss").out.splitlines()] == ["Loss", *losses.CATALOGUE, *members]
    header, hinge, square = run("loss", "hinge", "u**2", "--excess", 0.04).out.splitlines()
    assert [row[header.index("Regret") :].split()[0] for row in (hinge, square)] == ["0.04", "1"]


def test_a_formula_may_begin_with_a_minus_sign(run):
    assert json.loads(run("loss", losses.get("modified_huber").formula, "--json").out)["slope_at_zero"] == -2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hinj"], "Use hinge"),
        (["max(0, 1 - x)"], "^"),
        (["hinge", "--eta", 80], "eta must be from 0 to 1"),
        (["hinge", "--excess", -1], "excess must be at least 0"),
        (["hinge", "--cost-miss", 0], "cost_miss must be"),
        (["hinge", "--massart", 0.2], "Add --excess"),
        (["hinge", "--exces", 0.1], "--exces"),
        (["hinge", "--plot", "hinge.txt"], ".png"),
        (["hinge", "--plot", "missing/hinge.png"], "no folder"),
        (["hinge", "--form", "max"], "--classes"),
        (["hinge", "--classes", 1], "2 or more"),
        (["hinge", "--classes", 3, "--form", "softmax"], "logistic loss alone"),
        (["hinge", "--classes", 3, "--form", "ovo"], "Use one_vs_rest"),
        (["hinge", "--classes", 3, "--cost-miss", 5], "--cost-miss does not go with --classes"),
        (["hinge", "--classes", 3, "--negative", "logistic"], "for two classes"),
        (["hinge", "--classes", 50, "--excess", 0.1], "up to 10 classes"),
        (["hinge", "--costs", "costs.csv", "--excess", 0.1], "excess log loss"),
        (["focal(-1)"], "gamma from 0"),
        (["--plot", "all.png"], "Name the losses"),
    ],
)
def test_bad_input_exits_with_a_message_and_writes_nothing(run, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("loss", *arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("names", "file", "start"), [(["sigmoid"], "a.png", b"\x89PNG"), (["ramp", "u**2"], "a.svg", b"<?xml")]
)
def test_the_plot_is_written_and_changes_no_setting(run, tmp_path, names, file, start):
    settings = dict(dict.items(matplotlib.rcParams))
    assert json.loads(run("loss", *names, "--excess", 0.1, "--plot", tmp_path / file, "--json").out)
    assert (tmp_path / file).read_bytes().startswith(start)
    assert dict(dict.items(matplotlib.rcParams)) == settings


def test_pictures_draw_the_analysis_on_the_given_axes():
    analysis, axes = theory.analyze("squared_hinge"), Figure().subplots(3)
    u, values = loss_curve(analysis, axes[0]).lines[0].get_data()
    assert values == pytest.approx((1 - u).clip(0) ** 2)
    assert conditional_risks(analysis, axes[1], etas=[0.8]).lines[1].get_xydata()[0] == pytest.approx(
        [0.6, 0.64]
    )
    theta, psi = psi_curve(analysis, axes[2]).lines[0].get_data()
    assert psi == pytest.approx(theta**2)


def test_the_verdict_on_hinge_says_that_it_is_for_two_classes(run):
    assert "this verdict is for two classes" in run("loss", "hinge").out


def test_many_classes_get_a_witness_and_a_form_to_turn_to(run):
    out = run("loss", "hinge", "--classes", 3).out
    for text in ("NO", "p = (0.4, 0.35, 0.25) no scores beat (-1, -1, -1)", "--form constrained"):
        assert text in out
    arguments = ("--classes", 3, "--form", "constrained", "--excess", 0.04, "--json")
    found = json.loads(run("loss", "hinge", *arguments).out)
    assert (found["calibrated"], found["regret_bound"]) == (True, pytest.approx(0.04))
    assert "--form constrained" in run("loss", "hinge", "--classes", 100).out


def test_a_loss_for_each_class_gets_its_threshold(run, tmp_path):
    arguments = ("--negative", "3*max(0, 1 - u)", "--excess", 0.1, "--plot", tmp_path / "pair.png")
    out = run("loss", "hinge", *arguments).out
    assert "changes sign at eta = 0.75" in out
    assert "at most 0.05 per row" in out  # half of what costs of 1 and 3 would give


def test_a_loss_with_no_lower_bound_gets_a_verdict_and_no_bound(run, tmp_path):
    out = run("loss", "1 - u", "--excess", 0.1, "--plot", tmp_path / "linear.png").out
    assert "yes (proved)" in out
    assert "no bound" in out


def test_a_file_of_costs_gets_the_bound_for_its_matrix(run, tmp_path):
    (tmp_path / "costs.csv").write_text("truth,pass,flag\ngood,0,1\nbad,9,0\n")
    found = json.loads(run("loss", "--costs", tmp_path / "costs.csv", "--excess", 0.01, "--json").out)
    assert found["regret_bound"] == pytest.approx(theory.analyze("logistic").regret_bound(0.01, cost_miss=9))


def test_the_simplex_marks_the_quarter_in_which_no_class_has_a_majority():
    cells = simplex(theory.analyze("hinge", classes=3), Figure().subplots()).collections[0].get_array()
    assert (cells < 0).mean() == pytest.approx(0.25, abs=0.005)
