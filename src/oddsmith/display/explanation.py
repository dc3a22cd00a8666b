"""An explanation in words: each cell as its owner wrote it, and what it adds to the log odds."""

import numpy as np

from oddsmith import views
from oddsmith.arrays import Ints
from oddsmith.display import wording
from oddsmith.inspection.explanation import Explanation

_ROWS_SHOWN, _COLUMNS_SHOWN = 5, 4


@views.register(Explanation)
class ExplanationView(views.View[Explanation]):
    def headline(self) -> str:
        why = self.result
        rows = f"The reasons for {wording.counted(len(why), 'row')}, in log odds"
        if len(why.classes) > 2:
            return f"{rows} of each one's likeliest class."
        typical = wording.percent(why.base_probabilities[1])
        return f"{rows} of {wording.quoted(why.classes[1])}. A typical row has a risk of {typical}."

    def lines(self) -> list[tuple[str, str]]:
        why, lines = self.result, []
        for row, code in enumerate(why.class_codes()[:_ROWS_SHOWN]):
            cells, values = self.leading(row, code, _COLUMNS_SHOWN)
            parts = ", ".join(f"{cell} ({value:+z.2f})" for cell, value in zip(cells, values, strict=True))
            label = f" {wording.name(why.classes[code])}" * (len(why.classes) > 2)
            lines.append((f"Row {row}", f"{wording.percent(why.probabilities[row, code])}{label}: {parts}"))
        return lines + [("", f"and {len(why) - _ROWS_SHOWN:,} more")] * (len(why) > _ROWS_SHOWN)

    def to_dict(self) -> dict[str, object]:
        return views.to_builtins({name: one for name, one in vars(self.result).items() if name != "table"})

    def notebook(self) -> None:
        return None

    def leading(self, row: int, code: int, count: int) -> tuple[list[str], list[float]]:
        """A row's largest contributions to one class's log odds, in either direction, with their cells."""
        own = self.result.contributions[row]
        own = own if own.ndim == 1 else own[:, code]
        order = np.argsort(-np.abs(own), kind="stable")[: min(count, np.count_nonzero(own))]
        return [self._worded(column, np.array([row]))[0][0] for column in order], own[order].tolist()

    def cells(self, columns: Ints) -> tuple[list[str], Ints]:
        """For some columns of each row: the different texts, and the place of each. Column -1 gives ""."""
        texts, index = [""], np.zeros(columns.shape, np.int32)
        for column in np.unique(columns[columns >= 0]):
            rows, ranks = np.nonzero(columns == column)
            own, places = self._worded(column, rows)
            index[rows, ranks] = len(texts) + places
            texts += own
        return texts, index

    def _worded(self, column: int, rows: Ints) -> tuple[list[str], Ints]:
        name, table = self.result.columns[column], self.result.table
        if not table.has(name):  # the values of a sparse matrix
            return [name], np.zeros(len(rows), np.int32)
        cells, places = table.only([table.find(name)]).take(rows).distinct(name)
        cells = [wording.name(cell).strip() for cell in cells]
        return [f"{name} = {cell}" if cell else f"{name} is empty" for cell in cells], places
