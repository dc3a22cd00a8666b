"""Choosing C, against refitting without each row and against a fine grid on fresh rows."""

import numpy as np
import pytest
from scipy import sparse

from oddsmith import InputError, losses
from oddsmith.data.folds import make_folds
from tests.solvers.oracle import fit_linear, table


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5])
def test_approximate_leave_one_out_is_close_to_the_real_thing(l1_ratio):
    x, y, weight = table(0, rows=150)
    fit = fit_linear(x, y, weight, C="auto", l1_ratio=l1_ratio)
    refits = [
        fit_linear(x, y, weight * (np.arange(150) != row), C=fit.C, l1_ratio=l1_ratio) for row in range(150)
    ]
    unseen = np.array([row @ refit.coef + refit.intercept for row, refit in zip(x, refits, strict=True)])
    seen = x @ fit.coef + fit.intercept
    assert np.abs(fit.held_out_scores - unseen).mean() < 0.05 * np.abs(seen - unseen).mean()


@pytest.mark.parametrize(
    ("loss", "l1_ratio", "columns", "density", "scale"),
    [
        ("logistic", 0, 60, 1, 1),
        ("logistic", 0, 60, 1, 1e4),
        ("logistic", 1, 60, 1, 1e-3),
        ("squared_hinge", 0, 60, 1, 1),
        ("hinge", 0, 30, 1, 1),
        ("logistic", 0, 700, 0.02, 1),
    ],
)
def test_the_chosen_C_is_about_as_good_as_the_best(loss, l1_ratio, columns, density, scale):
    x, y, _ = table(1, 5000, columns, density=density)
    x = scale * (x if density == 1 else sparse.csr_array(x))

    def fresh_loss(C):
        fit = fit_linear(x[:400], y[:400], loss=loss, C=C, l1_ratio=l1_ratio)
        return losses.get(loss).value((2 * y[400:] - 1) * (x[400:] @ fit.coef + fit.intercept)).mean()

    grid = np.geomspace(1e-4, 100, 13) / scale ** (2 - l1_ratio)
    assert fresh_loss("auto") < 1.03 * min(map(fresh_loss, grid))


def test_a_column_in_huge_units_does_not_hide_the_others():
    x, y, _ = table(2, 2000, 3)
    x[:, :2] *= 1e6
    tuned, free = (fit_linear(x, y, C=C) for C in ("auto", np.inf))
    assert tuned.coef == pytest.approx(free.coef, rel=0.1)


@pytest.mark.parametrize(("loss", "classes"), [("logistic", 2), ("logistic", 3), ("hinge", 3)])
def test_held_out_scores_come_from_the_folds(loss, classes):
    x, y, _ = table(4, classes=classes)
    folds = make_folds(y, 3, time=np.arange(len(y)))
    fit = fit_linear(x, y, loss=loss, C="auto", folds=folds)
    train, test = folds[1]
    refit = fit_linear(x[train], y[train], loss=loss, C=fit.C)
    assert fit.held_out_scores[test] == pytest.approx(x[test] @ refit.coef + refit.intercept, abs=0.02)
    assert np.isnan(fit.held_out_scores[folds[0][0]]).all()


def test_folds_spread_a_rare_class_and_keep_groups_whole():
    groups = np.arange(300) // 3
    labels = (np.arange(300) % 60 == 0).astype(int)
    folds = make_folds(labels, 5, groups=groups)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(300))
    for train, test in folds:
        assert labels[test].sum() == 1
        assert not set(groups[train]) & set(groups[test])


def test_folds_in_time_never_train_on_the_present_or_the_future():
    time = np.random.default_rng(0).integers(0, 9, 200)
    assert all(time[train].max() < time[test].min() for train, test in make_folds(time % 2, time=time))
    with pytest.raises(InputError, match="same time"):
        make_folds(time % 2, time=0 * time)
