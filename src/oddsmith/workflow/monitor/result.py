"""What a monitor found, as finished data. Rows count from 1, in time order, through every run of a state."""

from dataclasses import dataclass, field
from enum import StrEnum

from oddsmith.monitoring.damage import Damage
from oddsmith.monitoring.drift import ColumnChange
from oddsmith.monitoring.tally import Estimate
from oddsmith.views import Displayed


class Remedy(StrEnum):
    RECALIBRATE = "recalibrate"
    REFIT = "refit"


@dataclass(frozen=True)
class Expected:
    """What some rows will show if their probabilities still hold. It needs no outcomes."""

    rows: int
    rate: float  # of positives; of more classes, how often the likeliest is right
    cost: Estimate  # per row
    auc: Estimate
    flagged: float | None  # as a share of the rows, where the actions are to flag or not
    actions: dict[str, float]  # each one's share of the rows
    base_rate: Estimate | None = None  # if instead only the classes' shares have changed


@dataclass(frozen=True)
class Observed:
    """What the judged rows showed, beside what was expected of those same rows."""

    rows: int
    rate: float
    cost: float
    auc: float
    expected: Expected


@dataclass(frozen=True)
class MonitoredPeriod:
    name: str
    first_row: int
    last_row: int
    start: str | None  # the time of its first row
    expected: Expected
    observed: Observed | None
    evidence: float | None  # against the model once these rows were judged, where 1 sounds the alarm
    psi: dict[str, float]
    changes: list[ColumnChange]


@dataclass(frozen=True)
class ColumnHistory:
    """An input that changed. `worst` is from the period in which that moved the model most."""

    worst: ColumnChange
    period: str
    since: int  # the first row of those periods that `periods` counts
    since_time: str | None
    periods: int  # in which it drifted, or else only changed
    drifted: bool
    ongoing: bool


@dataclass(frozen=True)
class MonitoredSubgroup:
    column: str
    name: str
    rows: int  # that were judged
    predicted_rate: float
    observed_rate: float
    alarm: int | None


@dataclass(frozen=True)
class CalibrationChange:
    """The change that sounded the alarm. Its start is the likeliest one, and only an estimate."""

    began: int
    began_at: str | None
    alarm_at: str | None
    in_all_rows: bool  # or only in some subgroups
    subgroups: list[str]  # that one map for all rows would not repair
    out_of_range: list[str]  # inputs that have left the training range, where the model cannot follow them
    faulty: list[str]  # inputs that are stuck, emptied or in a new unit, which may be the whole cause
    damage: Damage
    remedy: Remedy


@dataclass(frozen=True)
class Repair:
    """Commands that work on this run's table, or on the file of its recent rows."""

    calibrate: str
    refit: str | None
    rows: int  # of that table
    recent_rows: int  # those that are judged, and no earlier than the change


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring(Displayed):
    """What `oddsmith.monitor` found. It prints as a summary, and shows its report in a notebook.

    Only the last four fields depend on how the rows were split into runs.

    Attributes
    ----------
    alarm : int or None
        The row at which the outcomes first refuted the probabilities.
    drifted : list of str
        The inputs whose change matters, from the one that moves the model most. `columns` has the details.
    change, repair : optional
        After an alarm: when the change began and what it has cost, and the commands that repair it.
    expected, latest, observed
        The rate, cost and AUC that the probabilities imply for all rows and for the last thousand or so, and
        those that the outcomes showed.
    periods, subgroups : list
        The same for parts of the rows.
    problem : bool
        Whether there has been an alarm, or this run's rows have drifted.

    Examples
    --------
    >>> import oddsmith
    >>> watch = oddsmith.monitor(y=[0, 1] * 500, prob=[0.1] * 1000)
    >>> watch.problem, watch.alarm < 100
    (True, True)
    """

    alarm: int | None  # the row at which the outcomes first refuted the probabilities
    drifted: list[str]  # the inputs whose change matters, from the one that moves the model most
    rows: int
    judged: int  # rows whose outcomes were used
    missing: int  # outcomes
    binary: bool
    compares_inputs: bool
    change: CalibrationChange | None
    columns: list[ColumnHistory]
    expected: Expected
    latest: Expected  # of the last periods, which have about a thousand rows or more
    observed: Observed | None
    subgroups: list[MonitoredSubgroup]
    periods: list[MonitoredPeriod]
    problem: bool = False  # an alarm, or drift in the periods of this run's rows
    repeated: int = 0  # rows of this run that had been seen before
    repair: Repair | None = None
    notes: list[str] = field(default_factory=list)
