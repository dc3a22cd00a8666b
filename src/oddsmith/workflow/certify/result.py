"""A certificate: the rule that was found, or why there is none. It decides new rows, and can be saved."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Bools, Floats, by_class, to_numpy
from oddsmith.data.inputs import check_length, matched
from oddsmith.data.subgroups import named_columns
from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.scoring import Step
from oddsmith.scoring.outputs import Outputs
from oddsmith.scoring.rules.certified import CertifiedRule, CertifiedSets, Promise
from oddsmith.tables.options import SCORING
from oddsmith.views import Displayed
from oddsmith.workflow.calibrate.record import CalibratorRecord
from oddsmith.workflow.predict import Servable


@dataclass(frozen=True, eq=False)
class RiskCoverage:
    """Each target's rate from strict thresholds to lenient, with a one-sided limit for each alone."""

    reach: Floats  # the share of rows flagged or answered, or the mean size of a set
    rates: dict[str, Floats]
    limits: dict[str, Floats]


@dataclass(frozen=True)
class GroupCertificate:
    """Of one group or class. `rows_needed` counts its own rows."""

    name: str
    rows: int
    threshold: float | None
    rows_needed: int | None
    observed: dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Displayed):
    """What `oddsmith.certify` found. It prints as a summary, and shows its report in a notebook.

    Attributes
    ----------
    certified : bool
        Whether a rule meets the `promise`, in every group if there are groups.
    threshold : float, dict or None
        The probability, or the score, from which the rule flags, answers or keeps a class. By group or by
        class it is a dict. It is None unless the rule is certified.
    rows_needed : int or None
        If it is not, an estimate of the fewest such rows that could be enough. None if no number would be.
    observed : dict
        What the rule did on these rows. They chose it, so new rows may show a little less.
    groups : tuple
        The same for each value of the column `by`.
    model : Model, Calibration or None
        What `using` named, or a calibration that reads the same outputs, with the certified rule.

    Examples
    --------
    >>> import oddsmith
    >>> y, prob, count = [0, 1, 0, 1], [0.2, 0.2, 0.7, 0.7], [800, 200, 300, 700]
    >>> rule = oddsmith.certify(y=y, prob=prob, count=count, precision=0.6)
    >>> rule.certified, rule.observed["precision"]
    (True, 0.7)
    """

    certified: bool
    promise: Promise
    threshold: Any
    rows_needed: int | None
    observed: dict[str, float]
    target: str
    rows: int
    by: str | None
    by_class: bool  # whether `by` is the outcome itself
    groups: tuple[GroupCertificate, ...]
    higher_is_safer: bool | None  # of scores. None where probabilities or logits were given
    is_cheapest: bool  # whether costs chose among the certified thresholds
    notes: tuple[str, ...]
    curve: RiskCoverage
    reader: CalibratorRecord  # turns outputs like those that were given into probabilities
    model: Servable | None

    @property
    def classes(self) -> list[Any]:
        """Of two, the second is the positive one."""
        return list(self.reader.classes)

    def decide(
        self, *, prob: Any = None, logits: Any = None, scores: Any = None, by: Any = None, data: Any = None
    ) -> NDArray[Any]:
        """Apply the rule to new rows.

        Parameters
        ----------
        prob, logits, scores : column or matrix
            The same model's outputs, as they were given to `certify`.
        by : column
            Each row's group, for a rule by group.
        data : path or frame
            In place of those, a table with the same columns, or with the inputs of the model in `using`.

        Returns
        -------
        ndarray
            True to flag; or a class or "abstain"; or a set of classes as text, such as "cat|dog".

        Examples
        --------
        >>> from oddsmith import certify
        >>> rule = certify(y=[0, 1, 0, 1], prob=[0.4, 0.4, 0.9, 0.9], count=[60, 40, 5, 295], max_error=0.05)
        >>> rule.decide(prob=[0.05, 0.45, 0.95]).tolist()
        [0, 'abstain', 1]
        """
        step, known = self._applied(prob, logits, scores, by, data)
        decisions = step.run(known)
        if self.promise.max_error is not None or self.promise.coverage is not None:
            return decisions.to_numpy()
        if (decisions.codes > 1).any():
            raise InputError(
                f"Row {decisions.codes.argmax() + 1} is in a group of {self.by!r} for which no rule was "
                "certified. Leave such rows out, or certify on rows that have enough of them."
            )
        return decisions.codes == 1

    def sets(
        self, *, prob: Any = None, logits: Any = None, scores: Any = None, by: Any = None, data: Any = None
    ) -> Bools:
        """Which of `classes` each new row's set holds.

        Parameters
        ----------
        prob, logits, scores, by, data
            As for `decide`.

        Returns
        -------
        ndarray of bool, rows by classes

        Examples
        --------
        >>> from oddsmith import certify
        >>> rule = certify(y=[0, 1, 2], prob=[[0.6, 0.3, 0.1]] * 3, count=[60, 35, 5], coverage=0.9)
        >>> rule.sets(prob=[[0.5, 0.4, 0.1], [0.1, 0.1, 0.8]]).tolist()
        [[True, True, False], [False, False, True]]
        """
        if not isinstance(self._certified_model().policy.rule, CertifiedSets):
            raise InputError("This rule gives no sets. Use decide, or certify a coverage.")
        step, known = self._applied(prob, logits, scores, by, data)
        probabilities, threshold = (one.run(known) for one in step.inputs)
        return probabilities >= threshold

    def save(self, path: FilePath) -> None:
        """Write one file that `predict` applies to raw rows and `export` translates.

        Parameters
        ----------
        path : str or Path
        """
        self._certified_model().save(path)

    def _certified_model(self) -> Servable:
        if self.model is None:
            raise InputError(f"There is no rule to apply or save. {self.headline}")
        return self.model

    def _applied(
        self, prob: Any, logits: Any, scores: Any, by: Any, data: Any
    ) -> tuple[Step, dict[Step, Any]]:
        """The rule's last step, and the results that it starts from."""
        model = self._certified_model()
        restated, last = model.policy.steps(Step(), cells := Step(), model.classes)
        if data is not None:
            if any(values is not None for values in (prob, logits, scores, by)):
                raise InputError("Give either data, or the outputs and groups themselves.")
            table = table_of(data, model.inputs)
            return last, {restated: model.policy.restate(model.assess(table)[0]), cells: model.named(table)}
        prob, logits, scores, by = matched(prob=prob, logits=logits, scores=scores, by=by).values()
        found = probabilities_of(self.reader, Outputs.one_of(prob, logits, scores))
        known: dict[Step, Any] = {restated: by_class(found)}
        rule = model.policy.rule
        if isinstance(rule, CertifiedRule) and rule.by is not None:
            columns = named_columns(by)
            if rule.by not in columns and len(columns) != 1:
                raise InputError(f"The rule differs by {rule.by!r}. Give that column as by.")
            known[cells] = table_of({rule.by: columns.get(rule.by, next(iter(columns.values())))})
            check_length(known[cells], len(found), name="by")
        return last, known


def probabilities_of(reader: CalibratorRecord, outputs: Outputs) -> Floats:
    """P(positive) for two classes, and otherwise a column for each class."""
    return to_numpy(reader.map.predict(reader.readable(outputs))).astype(np.float64, copy=False)


def table_of(data: Any, wanted: Any = ()) -> Any:
    from oddsmith.tables.reading import read  # Arrow is slow to import

    return read(data, SCORING, wanted=wanted)
