"""What a monitor found, in words and as a page."""

import math

from oddsmith import views
from oddsmith.display import drift, report
from oddsmith.display.wording import counted, decimals, listed, name, number, percent
from oddsmith.monitoring.damage import LEAST_SLOPE
from oddsmith.workflow.monitor.result import CalibrationChange, Expected, Monitoring, Remedy

_MOSTLY = 0.9  # of a table's rows being recent, below which it is a poor one to repair with

Lines = list[tuple[str, str]]


@views.register(Monitoring)
class MonitoringView(views.View[Monitoring]):
    def status(self) -> str:
        watch = self.result
        return "ALARM" if watch.alarm else "DRIFT" if watch.problem else "NO ALARM"

    def headline(self) -> str:
        return f"{self.status()}: {self.finding()}"

    def finding(self) -> str:
        watch = self.result
        if (change := watch.change) is not None:
            where = "" if change.in_all_rows else f" for {listed(list(map(name, change.subgroups)))}"
            if change.began == 1:
                return f"the probabilities have not held{where} from the first row."
            return (
                f"the probabilities stopped holding{where} at about {_moment(change.began, change.began_at)}."
            )
        outcomes = (
            f"{counted(watch.judged, 'outcome')} gave no sign that the probabilities are wrong"
            if watch.judged
            else "no outcome can be judged yet"
        )
        if not watch.drifted:
            return f"{outcomes}{', and no input that matters has drifted' * watch.compares_inputs}."
        columns = listed(list(map(name, watch.drifted)))
        if not watch.problem:
            return f"{outcomes}. The drift in {columns} was in earlier periods."
        return f"{columns} changed enough to move the model; {outcomes}."

    def lines(self) -> Lines:
        watch = self.result
        found = [("Rows", self.rows()), *self._alarm(), *self._drift()]
        if (seen := watch.observed) is not None:
            found.append(
                (
                    "Observed",
                    f"{self.event()} {percent(seen.rate)} against {percent(seen.expected.rate)} predicted; "
                    f"cost {per_1000(seen.cost)} per 1,000 rows against {per_1000(seen.expected.cost.value)}"
                    + f"; AUC {number(seen.auc)} against {number(seen.expected.auc.value)}"
                    * watch.binary,
                )
            )
        if watch.judged < watch.rows:  # a forecast is of no use once the outcomes are in
            found += [("Expected", self.expectation(watch.latest))]
            found += [("Base rate", text) for text in filter(None, [self.base_rate(watch.latest)])]
        return found + [("Note", text) for text in watch.notes]

    def event(self) -> str:
        return "positives" if self.result.binary else "top class right"

    def rows(self) -> str:
        watch = self.result
        text = f"{watch.rows:,} in {counted(len(watch.periods), 'period')}"
        if watch.missing == watch.rows:
            text += ", with no outcomes yet"
        elif watch.judged < watch.rows:
            text += (
                f"; {watch.rows - watch.judged:,} wait to be judged, as their periods lack "
                f"{counted(watch.missing, 'outcome')}"
            )
        return text + f"; {watch.repeated:,} had been given before, and count once" * bool(watch.repeated)

    def expectation(self, expected: Expected) -> str:
        cost, auc = expected.cost, expected.auc
        parts = [f"cost {per_1000(cost.value)} ± {per_1000(2 * cost.standard_error, 2)} per 1,000 rows"]
        parts += [] if expected.flagged is None else [f"{percent(expected.flagged)} flagged"]
        parts += [f"AUC {number(auc.value)} ± {number(2 * auc.standard_error, 2)}"] * self.result.binary
        rows = "" if expected.rows == self.result.rows else f"of the last {expected.rows:,} rows, "
        return f"{rows}if the probabilities still hold: {', '.join(parts)}"

    def base_rate(self, expected: Expected) -> str | None:
        if (rate := expected.base_rate) is None or rate.standard_error > 0.25:
            return None
        shown = f"{percent(round(rate.value, 7))} ± {percent(2 * rate.standard_error)}"
        return f"{shown}, if only the share of positives has changed; predict --base-rate would apply it"

    def damage(self, change: CalibrationChange) -> str:
        damage = change.damage
        text = (
            f"{per_1000(damage.observed_cost)} per 1,000 rows since the change, where the model expected "
            f"{per_1000(damage.expected_cost)}"
        )
        return text + (
            f"; recalibrating would save about {per_1000(damage.saving, 2)}" if damage.saving else ""
        )

    def since(self, change: CalibrationChange) -> str:
        damage = change.damage
        return (
            f"{self.event()} {percent(damage.observed_rate)} against {percent(damage.predicted_rate)} "
            f"predicted, and calibration slope {decimals(damage.slope)}, in {counted(damage.rows, 'row')}"
        )

    def remedy(self, change: CalibrationChange) -> str:
        text = self._remedy(change)
        if not change.faulty:
            return text
        faulty = listed(list(map(name, change.faulty)))
        first = f"First check the export of {faulty}, which may be the whole cause."
        return f"{first} If it is right, {text[0].lower()}{text[1:]}"

    def _remedy(self, change: CalibrationChange) -> str:
        if change.remedy is Remedy.RECALIBRATE:
            return "Recalibrating is enough: the model still ranks the rows."
        if change.damage.slope < LEAST_SLOPE:
            return "A refit is needed: the model has lost most of its power to rank the rows."
        if not change.subgroups:
            outside = listed(list(map(name, change.out_of_range)), 5)
            return f"A refit is needed: the model cannot follow {outside} out of the training range."
        apart = listed(list(map(name, change.subgroups)))
        return f"A refit is needed: no one map repairs both {apart} and the rest."

    def steps(self) -> list[tuple[str, bool]]:
        """What to do, in order, and whether each is a command."""
        watch, repair = self.result, self.result.repair
        if watch.change is None or repair is None:
            return []
        steps = []
        if not repair.recent_rows:
            steps.append(
                (
                    "This table has no outcomes from after the change. In the command, name one that has.",
                    False,
                )
            )
        elif repair.recent_rows < repair.rows * (1 if watch.missing else _MOSTLY):
            rows = f"the {repair.recent_rows:,} judged rows since the change, of this table's {repair.rows:,}"
            steps.append((f"Use only {rows}. Add --recent FILE to have them written out.", False))
        if watch.change.remedy is Remedy.REFIT:
            steps += [(repair.refit, True)] if repair.refit else []
            steps.append(("Until then, recalibrating limits the damage:", False))
        return [*steps, (repair.calibrate, True)]

    def _alarm(self) -> Lines:
        watch = self.result
        if (change := watch.change) is None or watch.alarm is None:
            return []
        found = [
            ("Alarm", f"at {_moment(watch.alarm, change.alarm_at)}"),
            ("Since change", self.since(change)),
        ]
        sounded = [
            f"{name(one.column)} = {name(one.name)} "
            f"({percent(one.observed_rate)} against {percent(one.predicted_rate)})"
            for one in sorted(watch.subgroups, key=lambda one: one.alarm or math.inf)
            if one.alarm
        ]
        found += [("Subgroups", f"alarms for {listed(sounded)}")] * bool(sounded)
        found += [("Cost", self.damage(change)), ("Repair", self.remedy(change))]
        return found + [("", text) for text, _ in self.steps()]

    def _drift(self) -> Lines:
        drifted = [one for one in self.result.columns if one.drifted]
        details = [
            f"{' at worst' * (one.periods > 1)} "
            f"({'since' if one.ongoing else 'over now; from'} {one.since_time or _moment(one.since, None)})"
            for one in drifted
        ]
        found = drift.drift_lines([one.worst for one in drifted], details)
        harmless = [name(one.worst.column) for one in self.result.columns if not one.drifted]
        return found + [("Also changed", f"{listed(harmless, 10)}, with little effect on the model")] * bool(
            harmless
        )

    def page(self, command: str | None = None) -> str:
        helpers = {"what": drift.what, "per_1000": per_1000, "moment": _moment}
        return report.render("monitor.html", command=command, watch=self.result, view=self, **helpers)


def per_1000(cost: float, digits: int = 3) -> str:
    return number(1000 * cost, digits)


def _moment(row: int, time: str | None) -> str:
    return f"row {row:,}" if time is None else f"{time} (row {row:,})"
