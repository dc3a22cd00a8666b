"""Formulas: what they mean, how far they stay accurate, and what is refused."""

import contextlib
import random
import re
import subprocess
import sys

import mpmath
import numpy as np
import pytest

from oddsmith import InputError, losses
from oddsmith.losses.syntax import MAX_CHARACTERS, MAX_OPERATIONS

exp, log, sqrt, tanh = mpmath.exp, mpmath.log, mpmath.sqrt, mpmath.tanh

MEANINGS = {
    "log(1 + exp(u)) - u": lambda u: log(1 + exp(u)) - u,
    "-log(exp(u) / (1 + exp(u)))": lambda u: -log(exp(u) / (1 + exp(u))),
    "log(2 + 3*exp(1 - u)) / log(2)": lambda u: log(2 + 3 * exp(1 - u)) / log(2),
    "log(1 + exp(-u) + exp(-2*u))": lambda u: log(1 + exp(-u) + exp(-2 * u)),
    "log(exp(u) + exp(-u))": lambda u: log(exp(u) + exp(-u)),
    "exp(-u) / (exp(u) + exp(-u))": lambda u: exp(-u) / (exp(u) + exp(-u)),
    "log(1 + e**-u) * (1 - tanh(u/2))**2": lambda u: log(1 + exp(-u)) * (1 - tanh(u / 2)) ** 2,
    "log(1 + 2**(-u))": lambda u: log(1 + 2**-u),
    "log(sqrt(1 + exp(-3*u)))": lambda u: log(sqrt(1 + exp(-3 * u))),
    "log(max(2, exp(-u), min(exp(u), 5)))": lambda u: log(max(2, exp(-u), min(exp(u), 5))),
    "max(0, 1 - u)**1.5 + abs(u + 2)**3": lambda u: max(0, 1 - u) ** 1.5 + abs(u + 2) ** 3,
    "1/u if u > 0.5 else 4 - 4*u": lambda u: 1 / u if u > 0.5 else 4 - 4 * u,
    "u*u if -1 < u <= 2 and not u > 1 or u < -50 else 1": lambda u: u * u if -1 < u <= 1 or u < -50 else 1,
    "(1 - sigmoid(u))**2 * softplus(-u)": lambda u: log(1 + exp(-u)) / (1 + exp(u)) ** 2,
    "log1p(u**2) + log(cosh(1 - u))": lambda u: log(1 + u**2) + log(mpmath.cosh(1 - u)),
    "(2*atan(u) - 1)**2 / pi": lambda u: (2 * mpmath.atan(u) - 1) ** 2 / mpmath.pi,
    "erfc(u/400)": lambda u: mpmath.erfc(u / 400),
    "-log(erfc(-u/sqrt(2))/2)": lambda u: -log(mpmath.erfc(-u / sqrt(2)) / 2),
    "exp(-u/2) - 1": lambda u: exp(-u / 2) - 1,
    "(u < 0) * 2 + +1": lambda u: (u < 0) * 2 + 1,
}


@pytest.mark.parametrize("formula", MEANINGS)
def test_values_and_slopes_match_arithmetic_to_a_thousand_digits(formula):
    u = [-800, -40, -2.7, -0.3, 0.7, 1.9, 40, 800]
    with mpmath.workdps(1000):
        values = [float(MEANINGS[formula](mpmath.mpf(at))) for at in u]
        slopes = [float(mpmath.diff(MEANINGS[formula], at, h=1e-30)) for at in u]
    loss = losses.get(formula)
    np.testing.assert_allclose(loss.value(u), values, rtol=1e-11, atol=1e-300)
    np.testing.assert_allclose(loss.slope(u), slopes, rtol=1e-11, atol=1e-15)


@pytest.mark.parametrize(
    ("formula", "kinks", "jumps", "convex"),
    [
        ("max(0, 1 - u/3)", (3,), (), True),
        ("max(0, 0.3 - 0.1*u)", (3,), (), True),
        ("max(1 - 1.00001*u, 1 - u, 0)", (0, 1), (), True),
        ("exp(-u) + 1e-4*abs(u - 0.37)", (0.37,), (), True),
        ("sqrt((1 - u)**2)", (1,), (), True),
        ("max(exp(-u), 1 - u)", (), (), True),
        ("max(0, 1 - u)**1.5", (), (), True),
        ("max(0, 1e6 - u)", (1e6,), (), True),
        ("max(0, 1 - 1e6*u)", (1e-6,), (), True),
        ("min(2, abs(u - 5))", (3, 5, 7), (), False),
        ("4 if u < -1 else 3 if u <= 0 else 2 if u <= 1 else 0", (), (-1, 0, 1), False),
    ],
)
def test_kinks_and_jumps_are_found_exactly(formula, kinks, jumps, convex):
    typed = losses.get(formula)
    for loss in (typed, losses.from_function(typed.value)):
        assert (loss.kinks, loss.jumps, loss.convex) == (kinks, jumps, convex)


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        *((loss.formula, name) for name, loss in losses.CATALOGUE.items()),
        ("-log(sigmoid(u))", "logistic"),
        ("log(2*cosh(u/2)) - u/2", "logistic"),
        ("max(0, -u) + log1p(exp(-abs(u)))", "logistic"),
        ("focal(0)", "logistic"),
        ("1 - u if u < 1 else 0", "hinge"),
        ("u*u - 2*u + 1", "squared"),
    ],
)
def test_a_formula_that_equals_a_catalogue_loss_is_that_loss(formula, name):
    assert losses.get(formula) is losses.get(name)


@pytest.mark.parametrize(
    "formula",
    [
        "softplus(-u)/log(2)",
        "min(1e4, max(0, 1 - u))",
        "max(0, 1 - u) + exp(-1e6*(u - 7)**2)",
        "exp(-u) + 1e-12",
    ],
)
def test_a_formula_that_differs_anywhere_stays_a_formula(formula):
    assert losses.get(formula).name == formula


@pytest.mark.parametrize(
    ("formula", "at", "slope"),
    [("2*max(0, -u) + 2*log1p(exp(-abs(u)))", 0, -1), ("(u < 1)*(2 - u) + (u >= 1)/max(1, u)", 1, -1)],
)
def test_the_slope_is_right_where_two_parts_switch_together(formula, at, slope):
    loss = losses.get(formula)
    assert (loss.slope(at), loss.has_link) == (slope, True)


def test_names_forgive_case_and_formulas_forgive_spacing():
    assert losses.get(" Squared-Hinge ") is losses.get("squared_hinge")
    assert losses.get("\tmax(0,\n 1 - u)") is losses.get("max(0, 1 - u)")


@pytest.mark.parametrize(
    ("formula", "message", "place"),
    [
        ("max(0, 1 - x)", "only variable is u", "x)"),
        ("max(0, 1 - u", "never closed", "(0, 1 - u"),
        ("1 +* u", "invalid syntax", "* u"),
        ("(1 - u)^2", r"Write \*\*", "^2"),
        ("1 + Exp(u)", "Use exp", "Exp(u)"),
        ("1 + max(u)", "two or more", "max(u)"),
        ("log(u, 2)", "one argument", "log(u, 2)"),
        ("1 if u == 0 else 2", "compare with", "u == 0 else 2"),
        ("1 if u else 2", "must be a comparison", "u else 2"),
        ("u**2 + 1/0", "divides by 0", "1/0"),
        ("u + log(-1)", "undefined", "log(-1)"),
        ("1 + 9**9**9", "too large", "9**9**9"),
        ("2**2**2**2**u", "tower of powers", "2**2**2**u"),
        ("u + exp(exp(exp(9)))", "too large", "exp(exp(9)))"),
        ("u + 1e999", "too large", "1e999"),
        ("1 \N{MINUS SIGN} u", "no meaning", "? u"),
    ],
)
def test_an_error_points_at_the_place(formula, message, place):
    with pytest.raises(InputError, match=message) as caught:
        losses.get(formula)
    *_, shown, caret = str(caught.value).splitlines()
    assert shown[caret.index("^") :] == place


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("hinj", "Use hinge"),
        ("", "No loss is called"),
        ("-exp(u)", "falls without limit"),
        ("log(u)", "undefined or infinite at u = 0"),
        ("sqrt(50 - u)", "undefined or infinite at u = 50"),
        ("1/(u - 3)**2", "undefined or infinite at u = 3"),
        ("1/(u*u - 2)**2", "undefined or infinite at u = -1.41421"),
        ("1/max(0, 1 - u)", "undefined or infinite at u = 1"),
        ("exp(1 + u + (1000 - u)*(1 - u)/abs(u))", "undefined or infinite at u = 0"),
        ("u**u**u", "undefined"),
        ("u + (1e300 - u)", "exceeds 1e100"),
        ("1 + " * 300 + "u", f"limit is {MAX_CHARACTERS:,}"),
        ("1+" * 300 + "u", f"{MAX_OPERATIONS} operations"),
        ("-" * 999 + "u", f"{MAX_OPERATIONS} operations"),
        ("(" * 400 + "u" + ")" * 400, "nested"),
        ("9" * 900, "too large"),
        ("u\0", "no meaning"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_no_loss_is_refused_with_the_cause(formula, message):
    with pytest.raises(InputError, match=re.escape(message)):
        losses.get(formula)


@pytest.mark.parametrize(
    "template",
    [
        "open({!r}, 'w')",
        "__import__('pathlib').Path({!r}).touch()",
        "exp(u, x=open({!r}, 'w'))",
        "(lambda: open({!r}, 'w'))()",
        "max(*[open({!r}, 'w') for _ in 'a'], u)",
        "(u := open({!r}, 'w'))",
        'f"{{open({!r}, chr(119))}}"',
    ],
)
def test_a_formula_is_never_run(template, tmp_path):
    with pytest.raises(InputError):
        losses.get(template.format(str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())


def test_damaged_formulas_give_a_loss_or_an_input_error():
    chance = random.Random(0)
    tokens = [
        *"u()+-*/,<>.e019 '[]:=@%~",
        "**",
        " if ",
        " else ",
        " not ",
        "1e308",
        "1e-320",
        "exp(",
        "log(",
        "1j",
    ]
    accepted = 0
    for _ in range(1500):
        text = chance.choice([*MEANINGS, *(loss.formula for loss in losses.CATALOGUE.values())])
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(tokens) + text[at + chance.randint(0, 2) :]
        with contextlib.suppress(InputError):
            loss = losses.get(text)
            assert np.all(loss.value([-1.0, 0.0, 1.0]) >= loss.lower_bound - 1e-12), text
            accepted += 1
    assert accepted > 30


def test_using_a_formula_and_checking_it_for_training_need_no_heavy_import():
    script = """
import sys
from oddsmith import losses, theory
losses.get('log(1 + exp(-u))').probability(1.0)
for loss in ('logistic', 'hinge', 'ramp', 'max(0, 1 - u)**2'):
    theory.require_calibrated(loss)
print(*sorted({'sympy', 'scipy', 'matplotlib'} & set(sys.modules)))
"""
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()
