"""Which rows a fit held out together, and why."""

from oddsmith.data.dataset import FOLDS
from oddsmith.data.labels import listing
from oddsmith.data.twins import Identifier, NearCopies, SharedValues, TimeOrder
from oddsmith.display.model import sentence
from oddsmith.workflow.fit.findings import CheckedOnSample, RecentRows, SeenTestRows, TestTable, TrainingFolds


@sentence.register
def _identifier(found: Identifier) -> str:
    said = f"{found.column!r} seems to name {found.groups:,} people or units that have several rows"
    if not found.kept_whole:
        return f"{said}. The rows were held out by other groups; to use these, name it with --group."
    return f"{said}. Each one's rows were held out together, so the figures are those for new ones."


@sentence.register
def _shared_values(found: SharedValues) -> str:
    return (
        f"{found.rows:,} rows fall into {found.groups:,} groups that agree in outcome and are equal in "
        f"{listing(found.columns, 4)}. They seem to be copies or one person's rows, so each group was held "
        "out together. To choose the groups yourself, use --group."
    )


@sentence.register
def _near_copies(found: NearCopies) -> str:
    return (
        f"{found.rows:,} rows fall into {found.groups:,} groups of copies or near copies, so each group was "
        "held out together. To choose the groups yourself, use --group."
    )


@sentence.register
def _time_order(found: TimeOrder) -> str:
    along = "down the table, as it would over time" if found.column is None else f"with {found.column!r}"
    remedy = " If the order of the rows means nothing, shuffle them." * (found.column is None)
    remedy += " Older rows are left out of the fit only with --history recent." * found.is_guess
    return f"The pattern of outcomes changes {along}, so rows were predicted only from earlier ones.{remedy}"


@sentence.register
def _seen_test_rows(seen: SeenTestRows) -> str:
    whose = f"have the same {' or '.join(seen.columns)} as" if seen.columns else "are copies or twins of"
    said = f"{seen.rows:,} of the {seen.total:,} test rows {whose} a training row"
    if seen.enough_left:
        return f"{said}. They are not unseen, so they were left out of the check."
    return f"{said}. That leaves too few unseen ones, so the check held out training rows instead."


@sentence.register
def _recent_rows(recent: RecentRows) -> str:
    total = f"a sample of {recent.total:,} rows" if recent.of_sample else f"the {recent.total:,} rows"
    return (
        f"The model learnt from the latest {recent.rows:,} of {total}, since older ones made its predictions "
        "of the last period clearly worse. To learn from every row, add --history all."
    )


@sentence.register
def _checked_on_sample(checked: CheckedOnSample) -> str:
    if checked.test_rows is not None:
        return f"The test rows are {checked.test_rows}."
    return "The check fitted and judged a sample of the rows. Fitted to every row, the model may do better."


@sentence.register
def _test_table(test: TestTable) -> str:
    name = "the test table" if test.source == "the table" else test.source
    return f"the rows of {name}" + " that have no twin in training" * test.without_twins


@sentence.register
def _training_folds(held: TrainingFolds) -> str:
    if held.forward:
        how = f"rows later in {held.clock or 'the file'} than those fitted"
    else:
        how = f"{held.folds}-fold cross-validation" if held.folds > 1 else f"one row in {FOLDS} set aside"
    return how + f", each {' and '.join(held.units) or 'group of twins'} kept whole" * held.grouped
