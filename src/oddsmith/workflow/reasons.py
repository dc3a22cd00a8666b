"""The reasons that `predict` adds to each row: the cells that push hardest towards its decision."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from oddsmith import views
from oddsmith.arrays import Floats
from oddsmith.decisions import CostMatrix, Decisions, resolve_costs
from oddsmith.errors import InputError
from oddsmith.inspection.explanation import BLOCK_CELLS, Explanation
from oddsmith.tables import arrow
from oddsmith.tables.table import Table
from oddsmith.threads import row_blocks
from oddsmith.workflow.model import Model
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.predict import Servable

MOST_REASONS = 100


@dataclass(frozen=True)
class Reasons:
    model: Model
    count: int

    @classmethod
    def of(cls, served: Servable, policy: Policy, count: int) -> "Reasons":
        if not isinstance(served, Model):
            raise InputError(
                "A calibrator reads only another model's outputs, so it has no reasons to give. "
                "Leave out --reasons, or give a file that fit wrote."
            )
        if not 1 <= count <= MOST_REASONS:
            raise InputError(f"--reasons is a number from 1 to {MOST_REASONS}, not {count}.")
        return cls(served.with_policy(policy), count)

    def __call__(self, table: Table, decisions: Decisions) -> dict[str, pa.Array]:
        """The columns `reason_1` and so on."""
        cells = (len(self.model.inputs) + 1) * len(self.model.classes)
        texts: list[str] = []
        places = np.empty((self.count, len(table)), np.int32)
        for block in row_blocks(len(table), 2 * BLOCK_CELLS // cells):
            why = self.model.explain(table.take(np.arange(len(table))[block]))
            gains = self._gains(why, decisions._replace(codes=decisions.codes[block]))
            own, index = views.view(why).cells(why.strongest(gains, self.count))  # type: ignore[attr-defined]
            places[:, block] = len(texts) + index.T
            texts += own
        words = arrow.from_texts(texts)
        return {
            f"reason_{number}": pa.DictionaryArray.from_arrays(arrow.from_numpy(own), words)
            for number, own in enumerate(places, start=1)
        }

    def _gains(self, why: Explanation, decisions: Decisions) -> Floats:
        """(rows, classes): what each row's decision saves over the others, were the row of each class."""
        classes, policy, chosen = why.classes, self.model.policy, decisions.codes
        costs = resolve_costs(classes, **policy.costs_in(why.table), rows=len(why))
        if isinstance(costs, CostMatrix) and costs.values is not None and costs.actions == decisions.actions:
            # An action between two others, such as a review, is set against the one that a typical row gets.
            usual = costs.choose(np.tile(why.base_probabilities, (len(why), 1)))
            actions = np.eye(len(costs.actions))
            rivals = np.where((usual == chosen)[:, None], 1 / len(actions), actions[usual]) - actions[chosen]
            certain = (np.tile(own, (len(why), 1)) for own in np.eye(len(classes)))
            return np.column_stack([np.vecdot(costs.expected(prob), rivals) for prob in certain])
        # An action that is no class, as when a rule abstains, has the reasons for the likeliest class.
        codes = np.array([classes.index(one) if one in classes else -1 for one in decisions.actions])[chosen]
        return np.eye(len(classes))[np.where(codes < 0, why.probabilities.argmax(axis=1), codes)]
