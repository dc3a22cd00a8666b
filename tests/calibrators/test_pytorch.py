"""Every calibrator as a PyTorch module."""

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

import oddsmith
from oddsmith.calibrators.registry import methods_for

CASES = [
    *((method, kind, 1) for kind in ("prob", "logits", "scores") for method in methods_for(2, kind)),
    *((method, kind, 4) for kind in ("prob", "logits") for method in methods_for(4, kind)),
    *(("platt", kind, 2) for kind in ("prob", "logits", "scores")),
]


def fitted(method, kind, width, **options):
    """A calibration of overconfident outputs, and fresh outputs of the same kind."""
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(600, max(width, 2)))
    y = (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)
    outputs = 2 * (truth[:, 1] - truth[:, 0] if width == 1 else truth)
    if kind == "prob":
        outputs = expit(outputs) if width == 1 else softmax(outputs, axis=1)
    elif kind == "scores" and width == 1:
        outputs = 600 - 20 * outputs
    fix = oddsmith.calibrate(y=y[:500], **{kind: outputs[:500]}, method=method, **options)
    return fix, outputs[500:]


@pytest.mark.parametrize(("method", "kind", "width"), CASES)
def test_the_module_predicts_as_the_calibrator_does_and_keeps_gradients_and_type(method, kind, width, device):
    fix, outputs = fitted(method, kind, width)
    certain = np.eye(width)[:2] if width > 1 else np.array([0.0, 1.0])
    outputs = np.concatenate([outputs, certain if kind == "prob" else 2000 * certain - 1000])
    module, expected = fix.to_torch(), fix.predict(**{kind: outputs})
    np.testing.assert_allclose(module(torch.tensor(outputs, device=device)).cpu(), expected, atol=1e-12)
    assert torch.autograd.gradcheck(module, torch.tensor(outputs[:3], device=device, requires_grad=True))
    for dtype in (torch.float32, torch.bfloat16):
        given = torch.tensor(outputs, dtype=dtype, device=device, requires_grad=True)
        prob = module(given)
        prob.square().sum().backward()
        assert (prob.dtype, prob.shape, prob.device) == (dtype, given.shape, given.device)
        assert given.grad.isfinite().all()


@pytest.mark.parametrize(
    ("method", "kind", "width"),
    [
        *((method, "prob", 1) for method in ("beta", "spline", "isotonic", "venn_abers")),
        ("matrix", "logits", 4),
        ("auto", "logits", 2),
    ],
)
def test_the_module_is_exported_for_any_number_of_rows(method, kind, width):
    fix, outputs = fitted(method, kind, width)
    given = torch.tensor(outputs, dtype=torch.float32)
    exported = torch.export.export(
        fix.to_torch(), (given[:8],), dynamic_shapes=({0: torch.export.Dim("rows")},)
    )
    np.testing.assert_allclose(exported.module()(given), fix.predict(**{kind: given.numpy()}), atol=1e-6)


@pytest.mark.parametrize(("width", "positive"), [(2, 0), (4, 2)])
def test_one_class_may_be_set_against_the_rest(width, positive):
    fix, outputs = fitted("platt", "logits", width, positive=positive)
    np.testing.assert_allclose(fix.to_torch()(torch.tensor(outputs)), fix.predict(logits=outputs))


def test_auto_is_never_certain_in_a_narrow_type():
    prob = fitted("auto", "logits", 4)[0].to_torch()(torch.tensor([[500.0, 0, 0, 0]], dtype=torch.float16))
    assert ((prob > 0) & (prob < 1)).all()


def test_other_outputs_are_refused():
    with pytest.raises(oddsmith.InputError, match="fitted on 4"):
        fitted("temperature", "logits", 4)[0].to_torch()(torch.zeros(5, 3))
