"""Kernel models against scikit-learn's. The figure is the error rate on fresh rows."""

from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from benchmarks import synthetic
from benchmarks.harness import measure, race
from oddsmith import KernelClassifier

GAMMA, FRESH = 0.1, 20_000


def _race(title, rows, ours, peers, target, table=synthetic.curved):
    x, y = table(rows + FRESH)
    race(
        f"{title}, {rows:,} rows",
        lambda: ours.fit(x[:rows], y[:rows]),
        {name: lambda peer=peer: peer.fit(x[:rows], y[:rows]) for name, peer in peers.items()},
        target=target,
        objective=lambda model: 1 - model.score(x[rows:], y[rows:]),
        absolute=0.003,
    )


def nystroem():
    peer = make_pipeline(Nystroem(gamma=GAMMA, n_components=2000, random_state=0), LogisticRegression())
    ours = KernelClassifier(gamma=GAMMA, n_centers=2000)
    _race("Kernel logistic, 2,000 centres", 200_000, ours, {"Nystroem + lbfgs": peer}, 8)


def svc():
    for loss in ("logistic", "hinge"):
        _race(f"Kernel {loss}", 30_000, KernelClassifier(loss, gamma=GAMMA), {"SVC": SVC(gamma=GAMMA)}, 15)


def wavy():
    """Hinge is SVC's own objective. The logistic loss pulls more weakly at C = 1, so its C is also chosen."""
    for loss, C in (("hinge", 1.0), ("logistic", 1.0), ("logistic", "auto")):
        ours, title = KernelClassifier(loss, C=C), f"Kernel {loss}, C = {C}, a wavy boundary"
        _race(title, 30_000, ours, {"SVC": SVC()}, 20, synthetic.wavy)


def million():
    x, y = synthetic.curved(1_000_000)
    timing = measure(lambda: KernelClassifier().fit(x, y))
    status = timing.result.solution_.status
    print(f"\nA million rows: {timing.seconds:.1f} s, {timing.megabytes:.0f} MB (target 3,000), {status}")
