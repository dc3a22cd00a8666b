"""Kernel models against scikit-learn's. The figure is the error rate on fresh rows."""

from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from benchmarks import synthetic
from benchmarks.harness import measure, race
from oddsmith import KernelClassifier

GAMMA, FRESH = 0.1, 20_000


def _races(table, rows, peer_name, peer, ours, target):
    """The peer is timed once, for each of our models by title."""
    x, y = table(rows + FRESH)
    timing = measure(lambda: peer.fit(x[:rows], y[:rows]))
    for title, model in ours.items():
        race(
            f"{title}, {rows:,} rows",
            lambda model=model: model.fit(x[:rows], y[:rows]),
            {peer_name: timing},
            target=target,
            objective=lambda model: 1 - model.score(x[rows:], y[rows:]),
            absolute=0.003,
        )


def nystroem():
    peer = make_pipeline(Nystroem(gamma=GAMMA, n_components=2000, random_state=0), LogisticRegression())
    ours = {"Kernel logistic, 2,000 centres": KernelClassifier(gamma=GAMMA, n_centers=2000)}
    _races(synthetic.curved, 200_000, "Nystroem + lbfgs", peer, ours, 8)


def svc():
    ours = {f"Kernel {loss}": KernelClassifier(loss, gamma=GAMMA) for loss in ("logistic", "hinge")}
    _races(synthetic.curved, 30_000, "SVC", SVC(gamma=GAMMA), ours, 15)


def wavy():
    """Hinge is SVC's own objective. The logistic loss pulls more weakly at C = 1, so its C is also chosen."""
    ours = {
        f"Kernel {loss}, C = {C}, a wavy boundary": KernelClassifier(loss, C=C)
        for loss, C in (("hinge", 1.0), ("logistic", 1.0), ("logistic", "auto"))
    }
    _races(synthetic.wavy, 30_000, "SVC", SVC(), ours, 20)


def million():
    x, y = synthetic.curved(1_000_000)
    timing = measure(lambda: KernelClassifier().fit(x, y))
    status = timing.result.solution_.status
    print(f"\nA million rows: {timing.seconds:.1f} s, {timing.megabytes:.0f} MB (target 3,000), {status}")
