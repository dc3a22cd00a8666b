"""Everything that the theory says about one loss in one form, for three or more classes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import InputError
from oddsmith.losses import Loss
from oddsmith.theory import bounds
from oddsmith.theory.checks import distributions, plain, within
from oddsmith.theory.forms import MulticlassForm
from oddsmith.theory.risk import require_lower_bound, risks_of
from oddsmith.theory.score_search import ScoreSearch
from oddsmith.theory.verdict import NO_PROOF, LossVerdict, judge
from oddsmith.theory.worst_case import least_gaps, near_ties, transform_below

NO_GAP = 1e-11  # of the loss's height: ten times what the search for the best scores can leave undone
_TIED = 1e-12  # two probabilities this close are both the likeliest


class MulticlassAnalysis:
    """Made by `analyze(loss, classes=K, form=...)`.

    `p` is a row's true probability of each class, and `t` its score for each. Methods take one such vector,
    or an array with the classes on its last axis.

    Parameters
    ----------
    loss : Loss
    classes : int
    form : MulticlassForm

    Examples
    --------
    >>> from oddsmith.theory import analyze
    >>> analyze("hinge", classes=3, form="one_vs_rest").witness
    (0.4, 0.35, 0.25)
    """

    def __init__(self, loss: Loss, classes: int, form: MulticlassForm) -> None:
        require_lower_bound(loss)
        self.loss, self.classes, self._form = loss, classes, form

    def __repr__(self) -> str:
        verdict = "calibrated" if self.calibrated else "not calibrated"
        return (
            f"{self.loss.name} in the {self.form} form is {verdict} for {self.classes} classes. {self.reason}"
        )

    @property
    def form(self) -> str:
        return self._form.name

    @property
    def formula(self) -> str:
        """The loss of a row of class y."""
        return self._form.formula

    @property
    def searchable(self) -> bool:
        """Whether the classes are few enough for risks, gaps and the bound to be found."""
        return self.classes <= self._form.most_classes

    @property
    def is_decidable(self) -> bool:
        """Whether there is a verdict. Past the search it takes a theorem, or a failure with three."""
        return self.searchable or bool(self._theorem or self._witness_among_three)

    @property
    def calibrated(self) -> bool:
        """Whether minimising the loss always puts the likeliest class on top."""
        return self._verdict.calibrated

    @property
    def proved(self) -> bool:
        """Whether a theorem gives the verdict. If not, it is numerical evidence."""
        return self._verdict.proved

    @property
    def reason(self) -> str:
        return self._verdict.reason

    @property
    def witness(self) -> tuple[float, ...] | None:
        """For a loss that fails, a distribution at which a less likely class on top costs nothing."""
        return None if self.calibrated else self._witness

    def conditional_risk(self, p: Any, t: Any) -> Any:
        """The row's expected loss. The constrained form first moves the scores to sum to 0."""
        p, t = distributions(p, self.classes), within("the scores", t, -1e100, 1e100)
        if t.shape[-1:] != (self.classes,):
            raise InputError(f"Give one score for each of the {self.classes} classes, not shape {t.shape}.")
        return plain((p * self._form.class_losses(self.loss, self._form.normalized(t))).sum(axis=-1))

    def best_risk(self, p: Any) -> Any:
        """The infimum of the conditional risk over all scores."""
        return plain(self._with_each_on_top(distributions(p, self.classes))[0].min(axis=-1))

    def best_scores(self, p: Any) -> Floats:
        """Scores that reach the best risk, or all but. A wrong class is on top if that is as good."""
        p = distributions(p, self.classes)
        risks, scores = self._with_each_on_top(p)
        top = np.argmin(risks - self._least_gap * _is_wrong(p), axis=-1)
        return np.take_along_axis(scores, top[..., None, None], axis=-2)[..., 0, :]

    def excess(self, p: Any, t: Any) -> Any:
        """What the scores cost over the best scores. Its mean over rows is the excess risk."""
        return plain(np.maximum(self.conditional_risk(p, t) - self.best_risk(p), 0.0))

    def gap(self, p: Any) -> Any:
        """The least extra risk with a class on top, or tied there, that is not the likeliest.

        It is infinite if every class is equally likely, since none is then wrong.
        """
        p = distributions(p, self.classes)
        risks, _ = self._with_each_on_top(p)
        return plain(self._rounded(np.where(_is_wrong(p), risks, np.inf).min(axis=-1) - risks.min(axis=-1)))

    def psi(self, theta: Any) -> Any:
        """The least excess risk at which the error rate can be `theta` above the best possible."""
        return plain(self._transform.psi(within("theta", theta, 0, 1)))

    def regret_bound(self, excess: Any) -> Any:
        """The most by which the error rate of the top score can exceed the best possible error rate.

        Parameters
        ----------
        excess : the mean loss less the least that any function of the features could reach.

        Returns
        -------
        A number, or an array in the shape of `excess`. But for softmax it rests on a search.

        Examples
        --------
        >>> from oddsmith import theory
        >>> round(theory.analyze("hinge", classes=3, form="constrained").regret_bound(0.04), 6)
        0.04
        """
        excess = within("excess", excess, 0)
        return plain(np.where((excess == 0) & self.calibrated, 0.0, self._transform.inverse(excess)))

    @property
    def _least_gap(self) -> float:
        return NO_GAP * self.loss.scale.height

    def _rounded(self, gaps: Floats) -> Floats:
        return np.where(gaps > self._least_gap, gaps, 0.0)

    def _require_searchable(self) -> None:
        if not self.searchable:
            raise InputError(
                f"The {self.form} form is analysed for up to {self._form.most_classes} "
                f"classes, not {self.classes:,}. Analyse fewer classes."
            )

    @cached_property
    def _search(self) -> ScoreSearch:
        self._require_searchable()
        return ScoreSearch(self.loss, self._form, self.classes)

    def _with_each_on_top(self, p: Floats, tops: int | None = None) -> tuple[Floats, Floats]:
        """The least risk with each of the first `tops` classes on top, and the scores, on a new axis."""
        search, tops = self._search, tops or self.classes
        turns = (np.arange(tops)[:, None] + np.arange(self.classes)) % self.classes
        risks, scores = search(p[..., turns].reshape(-1, self.classes))
        scores = scores.reshape(*p.shape[:-1], tops, self.classes)
        return risks.reshape(scores.shape[:-1]), scores[..., np.arange(tops)[:, None], np.argsort(turns)]

    def _gap_of_second(self, p: Floats) -> Floats:
        """What it costs to put class 1 on top, where class 0 is the likeliest."""
        risks, _ = self._with_each_on_top(p, 2 if judge(self.loss).calibrated else None)
        return self._rounded(risks[..., 1] - risks.min(axis=-1))

    @cached_property
    def _transform(self) -> bounds.PsiTransform:
        return transform_below(*least_gaps(self._gap_of_second, self.classes))

    @cached_property
    def _theorem(self) -> LossVerdict | None:
        return self._form.theorem(self.loss) if judge(self.loss).calibrated else None

    @cached_property
    def _verdict(self) -> LossVerdict:
        verdict = self._theorem or self._searched_verdict()
        return verdict if verdict.proved else replace(verdict, reason=f"{verdict.reason} {NO_PROOF}")

    def _searched_verdict(self) -> LossVerdict:
        if self._witness is None:
            return LossVerdict(
                True, False, "The likeliest class came out on top at every distribution searched."
            )
        shown = ", ".join(f"{share:.4g}" for share in self._witness if share)
        return LossVerdict(
            False, False, f"At probabilities ({shown}) a less likely class on top costs nothing."
        )

    @cached_property
    def _witness_among_three(self) -> tuple[float, ...] | None:
        """A failure with three classes is one with more, if the others can be given the lowest scores."""
        if not (self._form.ignores_absent_classes and self.loss.decreasing):
            return None
        few = MulticlassAnalysis(self.loss, 3, self._form).witness
        return few and (*few, *[0.0] * (self.classes - 3))

    @cached_property
    def _witness(self) -> tuple[float, ...] | None:
        if self.classes > 3 and self._witness_among_three:
            return self._witness_among_three
        self._require_searchable()
        for candidates in self._candidates():
            failing = candidates[self._gap_of_second(candidates) == 0]
            if len(failing):
                return tuple(failing[0].tolist())
        return None

    def _candidates(self) -> Iterator[Floats]:
        """Round numbers first, the most even leading, since failures are commonest with no majority."""
        twentieths = np.array(
            [shares for shares in _partitions(20, self.classes, 20) if shares[0] > shares[1]]
        )
        repeats = (np.diff(twentieths) == 0).sum(axis=1)
        yield twentieths[np.lexsort((twentieths[:, 0], repeats))] / 20
        yield near_ties(self.classes)


class SoftmaxAnalysis(MulticlassAnalysis):
    """The excess risk is a Kullback-Leibler divergence, so no number of classes needs a search."""

    def _with_each_on_top(self, p: Floats, tops: int | None = None) -> tuple[Floats, Floats]:
        """The nearest distribution with a class on top pools it with all that would otherwise be above it."""
        self._require_searchable()
        likeliest = np.flip(np.sort(p, axis=-1), axis=-1)
        means = (p[..., None] + (np.cumsum(likeliest, axis=-1) - likeliest)[..., None, :]) / np.arange(
            1, self.classes + 1
        )
        level = np.where(likeliest[..., None, :] >= p[..., None], means, 0.0).max(axis=-1, keepdims=True)
        nearest = np.where(np.eye(self.classes, dtype=bool), level, np.minimum(p[..., None, :], level))
        scores = np.log(np.maximum(nearest, np.finfo(float).tiny))
        return -(p[..., None, :] * scores).sum(axis=-1), scores

    @cached_property
    def _transform(self) -> bounds.PsiTransform:
        """Merging classes only lowers a divergence, so the worst case has two."""
        return bounds.equal_costs(risks_of(self.loss))


def _is_wrong(p: Floats) -> Any:
    return p < p.max(axis=-1, keepdims=True) - _TIED


def _partitions(total: int, parts: int, largest: int) -> Iterator[tuple[int, ...]]:
    """Every way to write `total` as a sum of so many whole numbers, in falling order."""
    if not parts:
        yield ()
        return
    for first in range(-(-total // parts), min(total, largest) + 1):
        for rest in _partitions(total - first, parts - 1, first):
            yield (first, *rest)
