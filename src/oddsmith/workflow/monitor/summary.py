"""From a monitor's state to its findings."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from oddsmith.data.subgroups import SMALLEST
from oddsmith.decisions import ErrorCosts
from oddsmith.monitoring.damage import LEAST_SLOPE, damage_in, streams_apart
from oddsmith.monitoring.drift import ColumnChange
from oddsmith.monitoring.history import PERIOD_ROWS, PeriodDrift, Segment
from oddsmith.monitoring.tally import Tally
from oddsmith.tables.cells import spell
from oddsmith.workflow.monitor.result import (
    CalibrationChange,
    ColumnHistory,
    Expected,
    MonitoredPeriod,
    MonitoredSubgroup,
    Monitoring,
    Observed,
    Remedy,
)
from oddsmith.workflow.monitor.rows import Watched
from oddsmith.workflow.monitor.state import State


@dataclass(frozen=True, eq=False)
class Summariser:
    state: State
    watched: Watched

    def monitoring(self) -> Monitoring:
        segments, alarms = self.state.history.segments, self.state.history.bets.ledger.alarms
        periods = [self._period(list(own)) for _, own in groupby(segments, lambda one: one.period)]
        total, judged = _total(segments), _total(self._judged) if self._judged else None
        latest = next(
            (one for one in periods[::-1] if total.rows - one.first_row >= PERIOD_ROWS - 1), periods[0]
        )
        columns = _columns(periods, latest.first_row, alarmed=bool(alarms.any()))
        first = min(np.flatnonzero(alarms[:, 0]).tolist(), key=lambda stream: alarms[stream, 0], default=None)
        return Monitoring(
            alarm=None if first is None else int(alarms[first, 0]),
            drifted=[one.worst.column for one in columns if one.drifted],
            rows=total.rows,
            judged=judged.rows if judged else 0,
            missing=total.missing,
            binary=len(self.watched.classes) == 2,
            compares_inputs=bool(self.state.history.drift),
            change=None if first is None else self._change(first, columns),
            columns=columns,
            expected=self._with_base_rate(total),
            latest=self._with_base_rate(
                _total([one for one in segments if one.first_row >= latest.first_row])
            ),
            observed=None if judged is None else _observed(judged, self._expected(judged)),
            subgroups=[] if judged is None else self._subgroups(judged),
            periods=periods,
        )

    @cached_property
    def _judged(self) -> list[Segment]:
        return [segment for segment in self.state.history.segments if segment.judged]

    @cached_property
    def _actions(self) -> list[str]:
        return list(map(spell, self.watched.costs.actions))

    def time(self, value: float) -> str | None:
        if self.watched.time is None:
            return None
        return shown_time(value, dated=self.state.history.dated)

    def _period(self, segments: list[Segment]) -> MonitoredPeriod:
        first, last, judged = segments[0], segments[-1], [one for one in segments if one.judged]
        expected, observed = self._expected(_total(segments)), None
        if judged:
            tally = _total(judged)
            observed = _observed(tally, expected if len(judged) == len(segments) else self._expected(tally))
        drift = self.state.history.drift.get(first.period) or PeriodDrift({}, [])
        start, end = self.time(first.times[0]), self.time(last.times[1])
        name = f"rows {first.first_row:,} to {last.last_row:,}" if start is None else f"{start} to {end}"
        return MonitoredPeriod(
            start if start is not None and start == end else name,
            first.first_row,
            last.last_row,
            start,
            expected,
            observed,
            judged[-1].evidence if judged else None,
            drift.psi,
            drift.changes,
        )

    def _expected(self, tally: Tally) -> Expected:
        shares = dict.fromkeys(self._actions, 0.0)
        shares.update(zip(self._actions, (tally.actions / tally.rows).tolist(), strict=False))
        flagged = shares[self._actions[1]] if isinstance(self.watched.costs, ErrorCosts) else None
        return Expected(
            tally.rows, tally.predicted_rate, tally.expected_cost, tally.expected_auc, flagged, shares
        )

    def _with_base_rate(self, tally: Tally) -> Expected:
        """Only a saved file says what the base rate was."""
        expected, policy = self._expected(tally), self.watched.policy
        if self.watched.model is None or len(policy.shares) != 2:
            return expected
        return replace(expected, base_rate=tally.base_rate((policy.base_rate or policy.shares)[1]))

    def _subgroups(self, judged: Tally) -> list[MonitoredSubgroup]:
        alarms = self.state.history.bets.ledger.alarms[1:, 0].astype(int).tolist()
        return [
            MonitoredSubgroup(column, name, int(rows), expected / rows, events / rows, alarm or None)
            for (column, name), (rows, expected, events), alarm in zip(
                self.state.subgroups.names, judged.streams[1:].tolist(), alarms, strict=False
            )
            if rows >= SMALLEST or alarm
        ]

    def _change(self, stream: int, columns: list[ColumnHistory]) -> CalibrationChange:
        alarms, watched = self.state.history.bets.ledger.alarms, self.watched
        alarm, alarm_time, began, began_time = alarms[stream].tolist()
        began, began_time = min((began, began_time), (alarm, alarm_time))  # late outcomes come out of turn
        # A segment counts if most of it is since the change, or if the alarm sounded in it and none does.
        since = [one for one in self._judged if one.first_row + one.last_row >= 2 * began]
        tally = _total(since or [one for one in self._judged if one.last_row >= began])
        by_costs = len(watched.classes) == 2 and watched.policy.rule is None and not watched.costs.per_row
        damage = damage_in(tally, watched.costs if by_costs else None)
        in_all_rows = bool(alarms[0, 0])
        apart = streams_apart(tally, damage.slope) if in_all_rows else np.flatnonzero(alarms[:, 0]).tolist()
        names = [" = ".join(self.state.subgroups.names[place - 1]) for place in apart]
        outside = [one.worst.column for one in columns if one.ongoing and one.worst.left_range]
        faulty = [one.worst.column for one in columns if one.ongoing and one.drifted and one.worst.is_fault]
        remedy = Remedy.REFIT if names or outside or damage.slope < LEAST_SLOPE else Remedy.RECALIBRATE
        times = self.time(began_time), self.time(alarm_time)
        return CalibrationChange(int(began), *times, in_all_rows, names, outside, faulty, damage, remedy)


def shown_time(value: float, *, dated: bool) -> str:
    return str(np.datetime64(int(value // 1), "D")) if dated else f"{value:.15g}"


def _total(segments: list[Segment]) -> Tally:
    return Tally.total([segment.tally for segment in segments])


def _observed(tally: Tally, expected: Expected) -> Observed:
    return Observed(tally.rows, tally.observed_rate, tally.observed_cost, tally.observed_auc, expected)


def _columns(periods: list[MonitoredPeriod], latest_row: int, *, alarmed: bool) -> list[ColumnHistory]:
    changes: dict[str, list[tuple[ColumnChange, MonitoredPeriod]]] = defaultdict(list)
    for period in periods:
        for change in period.changes:
            changes[change.column].append((change, period))
    columns = [_column(own, latest_row, alarmed=alarmed) for own in changes.values()]
    return sorted(columns, key=lambda one: (not one.drifted, -one.worst.log_odds_moved))


def _column(
    changes: list[tuple[ColumnChange, MonitoredPeriod]], latest_row: int, *, alarmed: bool
) -> ColumnHistory:
    """After an alarm, an input that has left its range counts too, since the model cannot follow it."""
    if len({change.value for change, _ in changes} - {None}) > 1:
        # What is stuck at one value and then at another only moves in steps, as a quarterly figure does.
        changes = [(change.unstuck(), period) for change, period in changes]
    drifts = [pair for pair in changes if pair[0].matters or (alarmed and pair[0].left_range)]
    counted = drifts or changes
    worst, period = max(counted[::-1], key=lambda pair: pair[0].log_odds_moved)
    first, ongoing = counted[0][1], counted[-1][1].first_row >= latest_row
    return ColumnHistory(
        worst, period.name, first.first_row, first.start, len(counted), bool(drifts), ongoing
    )
