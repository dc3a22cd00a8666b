"""From labelled rows to a predictor: try the learners, blend them, and keep the simplest that is as good."""

import itertools
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from oddsmith import losses
from oddsmith.arrays import Floats
from oddsmith.calibrators import AnyCalibrator, fit_map
from oddsmith.calibrators.source import Kind
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.ranges import FENCE
from oddsmith.data.streamed import StreamedDataset
from oddsmith.errors import InputError
from oddsmith.learners.base import Candidate, Learner, Task
from oddsmith.learners.basis import learn_basis
from oddsmith.learners.fitting import trainable
from oddsmith.learners.predictor import CandidateComparison, Entry, Member, Predictor, as_log_odds
from oddsmith.learners.registry import LEARNERS
from oddsmith.learners.stacking import Blend, Stack
from oddsmith.losses import CATALOGUE, Loss
from oddsmith.metrics.variance import Variance, mean_and_variance
from oddsmith.progress import announce
from oddsmith.scoring import Step
from oddsmith.solvers import Status
from oddsmith.threads import Result, parallel_map, serial_blas

AUTO = "auto"
DOUBT = 0.16  # the most that luck may explain of a blend's lead over the simplest model: one standard error
WORTH = 0.001  # and the least that the lead must be, as a share of the log loss
LOST = 0.01  # the share of the log loss that a loss with no link may give away
ENOUGH_TO_REPAIR = 250  # held-out rows of each class; with fewer, a repair that wins is mostly luck


@dataclass(frozen=True)
class Options:
    model: str = AUTO
    loss: Any = "logistic"
    C: float | str = AUTO
    seed: int = 0
    memory: int = Task.memory
    disclosed: frozenset[str] = frozenset()
    directions: Mapping[str, int] = field(default_factory=dict)
    whole_history: bool = False  # whether to learn from old rows even where the outcomes drift
    loss_accepted: bool = False  # for the whole table, so that a fit to a part of it may not refuse the loss

    def __post_init__(self) -> None:
        if self.model != AUTO and self.model not in LEARNERS:
            raise InputError(
                f"No model is called {self.model!r}. Choose from {', '.join([AUTO, *LEARNERS])}."
            )

        if self.directions and not all(learner.obeys_directions for learner in self.learners):
            able = ", ".join(name for name, learner in LEARNERS.items() if learner.obeys_directions)
            raise InputError(
                f"The {self.model} model cannot keep to --rising or --falling. Use auto, {able}."
            )

    @property
    def learners(self) -> list[Learner]:
        """Models are compared while their penalties are chosen, so a given penalty is the simplest one's."""
        if self.model != AUTO:
            return [LEARNERS[self.model]]
        able = [learner for learner in LEARNERS.values() if learner.obeys_directions or not self.directions]
        return able[: None if self.C == AUTO else 1]

    @property
    def most_rows(self) -> int:
        """The largest sample that is wanted of a table too large to hold."""
        return max(learner.most_rows for learner in self.learners)


class Price(NamedTuple):
    """Of the directions: the held-out log loss of the choice without them, and how much they add to it."""

    free: float
    added: float
    error: float  # the standard error of `added`


class Selection(NamedTuple):
    predictor: Predictor
    statuses: list[Status]  # of the solver, for each member
    rows: list[int]  # that each member was fitted to
    price: Price | None


class _Trial(NamedTuple):
    """A candidate, with its held-out scores as log odds."""

    candidate: Candidate
    calibrator: AnyCalibrator | None
    log_odds: Floats | None


class _Choice(NamedTuple):
    trials: list[tuple[float, _Trial]]  # each with its share
    comparison: CandidateComparison | None

    @property
    def log_odds(self) -> Floats:
        """Of the judged rows."""
        return np.sum([share * np.asarray(trial.log_odds) for share, trial in self.trials], axis=0)


def select(
    data: Dataset[Features],
    options: Options,
    population: StreamedDataset[Features] | None = None,
    *,
    priced: bool = False,
) -> Selection:
    """`data` has a row for each case, and some of every class. It may be a sample of a `population`.

    If `priced`, any directions are also dropped for a second choice, to see what they cost.
    """
    task, learners = _task(data, options)
    with serial_blas():  # large products go to threads by blocks, and small ones would only wait
        choice = _choose(task, learners)
        if not (task.loss.has_link or options.loss_accepted):
            _require_probabilities(task, choice, _choose(replace(task, loss=CATALOGUE["logistic"]), learners))
        price = _price(task, choice, options) if priced and task.directions and task.judging else None
        in_memory, population = population is None, population or StreamedDataset.of(data, task.memory)
        # The richest go first, since they take longest.
        jobs: list[Any] = [partial(_member, task, population, *one) for one in reversed(choice.trials)]
        *fitted, calibrator = _run(task, [*jobs, partial(_repair, task, choice)], in_memory)
    members, statuses, rows = zip(*reversed(fitted), strict=True)
    predictor = Predictor(task.loss.name, task.basis, list(members), calibrator, choice.comparison)
    return Selection(predictor, list(statuses), list(rows), price)


def _price(task: Task, choice: _Choice, options: Options) -> Price:
    free, learners = _task(task.data, replace(options, directions={}))
    own, other = _side_by_side(task, choice, _choose(replace(free, judging=True), learners))
    size = task.judged_rows.effective_size
    return Price(other.total / size, (own.total - other.total) / size, _error(task, own, other))


def _side_by_side(task: Task, *choices: _Choice) -> list[Blend]:
    stack = Stack.of([choice.log_odds for choice in choices], task.judged_rows)
    return [stack.blend(alone) for alone in np.eye(len(choices))]


def _task(data: Dataset[Features], options: Options) -> tuple[Task, list[Learner]]:
    loss, tuned = losses.get(trainable(options.loss)), options.C == AUTO
    if not (tuned or _has_safe_link(loss)):
        raise InputError(f"{loss.name} is calibrated while its penalty is chosen. Leave C as 'auto'.")
    # With no penalty the model is the textbook's, so no value is held back.
    basis = learn_basis(data, math.inf if math.inf == options.C else FENCE)
    # Rows that are all of one group or moment cannot be held out by it.
    group = data.group if data.group is not None and np.ptp(data.group) else None
    time = data.time if data.time is not None and np.ptp(data.time) else None
    data = replace(data, group=group, time=time)
    task = Task(
        data,
        basis,
        loss,
        options.C,
        options.seed,
        memory=options.memory,
        disclosed=options.disclosed,
        directions=options.directions,
    )
    first, *others = options.learners
    learners = [first, *(learner for learner in others if learner.is_worth_trying(task))]
    several = task.is_tabular and sum(len(learner.components) for learner in learners) > 1
    compared = several or not loss.score_is_log_odds or (bool(task.directions) and task.is_tabular)
    judging = replace(task, judging=tuned and compared)
    if len(judging.judged) or not judging.judging:
        return judging, learners
    if not _has_safe_link(loss):
        raise InputError(
            f"{loss.name} is calibrated on held-out rows, and the groups leave none of a class that the "
            "other rows have too. Use the logistic loss, or give more groups."
        )
    return task, learners


def _has_safe_link(loss: Loss) -> bool:
    """Whether the loss has a link, and one that never claims certainty."""
    return loss.has_link and bool(np.all(loss.probability(np.array([-20.0, 20.0])) > 0))


def _run(task: Task, jobs: list[Callable[[], Result]], together: bool = True) -> list[Result]:
    if together and task.judging and task.has_room_for_several:
        return parallel_map(operator.call, jobs)
    return [job() for job in jobs]


def _choose(task: Task, learners: list[Learner]) -> _Choice:
    if not task.judging:
        announce(f"Fitting the {learners[0].name} model", 0.0)
        return _Choice([(1.0, _Trial(next(iter(learners[0].fit(task))), None, None))], None)
    for library in dict.fromkeys(name for learner in learners for name in learner.libraries):
        import_module(library)
    begun = itertools.count()

    def trials_of(learner: Learner) -> list[tuple[Learner, _Trial]]:
        announce(f"Fitting the {learner.name} model", next(begun) / (len(learners) + 1))
        return [(learner, _trial(task, candidate)) for candidate in learner.fit(task)]

    # The richest begins first, since it takes longest.
    richest, *others = _run(task, [partial(trials_of, one) for one in (learners[-1], *learners[:-1])])
    tried = list(itertools.chain(*others, richest))
    trials = _improved(task, [trial for _, trial in tried], [learner for learner, _ in tried])
    shares, comparison = _compare(task, trials) if len(trials) > 1 else (np.ones(1), None)
    return _Choice([pair for pair in zip(shares.tolist(), trials, strict=True) if pair[0]], comparison)


def _trial(task: Task, candidate: Candidate) -> _Trial:
    calibrator = None if _has_safe_link(task.loss) else _calibrate(task, candidate.held_out, "scores")
    given = Step()
    log_odds = as_log_odds(given, task.loss, calibrator).run({given: candidate.held_out})
    return _Trial(replace(candidate, component=cache(candidate.component)), calibrator, log_odds)


def _require_probabilities(task: Task, choice: _Choice, logistic: _Choice) -> None:
    """A loss with no link is accepted only where its scores, once calibrated, are seen to hold the risk."""
    own, reference = _side_by_side(task, choice, logistic)
    excess, size = own.total - reference.total, task.judged_rows.effective_size
    if excess > max(2 * _error(task, own, reference) * size, LOST * reference.total):
        raise InputError(
            f"The best score of {task.loss.name} tells only which side of one threshold a risk is on, so no "
            f"calibration can recover the risk. Its held-out log loss here is {own.total / size:.4f}, and "
            f"logistic's is {reference.total / size:.4f}. Use logistic, or another loss with a link."
        )


def _stack(task: Task, trials: list[_Trial]) -> Stack:
    return Stack.of([np.asarray(trial.log_odds) for trial in trials], task.judged_rows)


def _improved(task: Task, trials: list[_Trial], learners: list[Learner]) -> list[_Trial]:
    """Spend more on each learner's cheap first versions, for as long as they add to the other candidates.

    The cost grows with the number of scores, and so must the gain. `learners` has each trial's own.
    """
    trials = trials.copy()
    for learner in dict.fromkeys(learners):
        while cheap := [
            at for at, one in enumerate(trials) if learners[at] is learner and one.candidate.improve
        ]:
            stack, others = _stack(task, trials), np.delete(np.arange(len(trials)), cheap)
            best = stack.best()
            needed = WORTH * task.outputs**0.5 * best.total
            if len(others) and stack.best(others).total - best.total <= needed:
                break
            improve = trials[place := max(cheap, key=lambda at: best.shares[at])].candidate.improve
            assert improve is not None
            # Meanwhile, another thread completes those that are likely to be kept.
            kept = [
                one.candidate for one in itertools.compress(trials, best.shares) if not one.candidate.improve
            ]
            jobs: list[Any] = [improve, *(candidate.component for candidate in kept)]
            trials[place] = _trial(task, _run(task, jobs)[0])
    return trials


def _compare(task: Task, trials: list[_Trial]) -> tuple[Floats, CandidateComparison]:
    """Each candidate's share in the choice, and the evidence for it."""
    stack, names = _stack(task, trials), [trial.candidate.name for trial in trials]
    blends = {name: stack.blend(alone) for name, alone in zip(names, np.eye(len(names)), strict=True)}
    finished = np.flatnonzero([trial.candidate.improve is None for trial in trials])
    best, simplest, size = stack.best(finished), blends[names[0]], float(stack.weight.sum())
    richest = " + ".join(np.compress(best.shares > 0, names))
    needed = max(_difference(task, simplest, best).margin(DOUBT) * size, WORTH * best.total)
    chosen = names[0] if simplest.total - best.total <= needed else richest
    if richest != names[0]:
        blends[richest] = best
    lowest = min(blends.values(), key=lambda blend: blend.total)
    entries = [Entry(name, one.total / size, _error(task, one, lowest)) for name, one in blends.items()]
    return blends[chosen].shares, CandidateComparison(entries, chosen, len(stack.labels))


def _difference(task: Task, one: Blend, other: Blend) -> Variance:
    """Of the difference of their mean losses."""
    return mean_and_variance(task.judged_rows, one.losses - other.losses)[1]


def _error(task: Task, one: Blend, other: Blend) -> float:
    return float(_difference(task, one, other).error)


def _repair(task: Task, choice: _Choice) -> AnyCalibrator | None:
    """A recalibration of the choice's held-out log odds, if one clearly helps."""
    if not task.judging or task.judged_rows.class_cases.min() < ENOUGH_TO_REPAIR:
        return None
    announce("Trying recalibration")
    repair = _calibrate(task, choice.log_odds, "logits")
    return None if repair.method == "none" or repair.halfway else repair


def _calibrate(task: Task, scores: Any, kind: Kind) -> AnyCalibrator:
    outputs = task.judged_rows.with_features(scores[:, 0] if task.outputs == 1 else scores)
    return fit_map(outputs, kind, seed=task.seed)


def _member(
    task: Task, population: StreamedDataset[Features], share: float, trial: _Trial
) -> tuple[Member, Status, int]:
    candidate = trial.candidate
    component, status = candidate.component(), None
    if task.can_refit and (candidate.rows < population.cases or population.device is not None):
        announce(f"Fitting the {component.name} model to every row")
        component, status = component.refit(task, population)
    rows = candidate.rows if status is None else population.cases
    return Member(component, share, trial.calibrator), status or candidate.status, rows
