"""Choose the rows to learn from, and a model of them."""

from dataclasses import dataclass

from oddsmith.arrays import Floats
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.inspection.explanation import with_background
from oddsmith.learners.predictor import Predictor
from oddsmith.learners.recency import recent_rows
from oddsmith.learners.selection import Options, Selection, select
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.workflow.fit.encoding import EncodedTable


@dataclass(frozen=True, eq=False)
class Learnt:
    selection: Selection
    predictor: Predictor  # the selection's, with the means that reasons are measured from
    encoder: Encoder  # which warns of values that only rows that were left out had
    rows: Dataset[Features]  # those in memory that it was fitted to
    cases: int  # that it was fitted to, in memory or not
    totals: Floats | None  # the weight of each class in the whole table, unless that is in memory
    recent: bool  # whether older rows were left out

    @classmethod
    def of(cls, encoded: EncodedTable, options: Options) -> "Learnt":
        """A population's batches know no time, so under drift only its sample is learnt from."""
        rows, population = recent_rows(whole := encoded.table_rows, options), encoded.population
        totals = None if population is None else population.totals.mass
        if rows is not whole:
            selection, encoder = select(rows, options, priced=True), encoded.encoder.narrowed(rows.features)
            return cls(
                selection, with_background(selection.predictor, rows), encoder, rows, len(rows), totals, True
            )
        selection = select(encoded.rows, options, population, priced=True)
        predictor = with_background(selection.predictor, encoded.rows)
        return cls(selection, predictor, encoded.encoder, rows, encoded.training.cases, totals, False)
