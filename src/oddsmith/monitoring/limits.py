"""What a monitor tolerates, and how it shares out its chance of a false alarm."""

ODDS_TOLERANCE = 1.25  # true odds within this factor of the predicted ones are no cause for alarm

# The chance of ever being wrong is 5% in all. Drift needs little of it, as it must be large to count.
OUTCOME_ALPHA = 0.045
DRIFT_ALPHA = 0.005


def share_of(place: int) -> float:
    """Of a chance that is shared among things without end, the part for one. The first twenty get half."""
    return 20 / ((place + 20) * (place + 21))
