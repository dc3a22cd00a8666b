"""`oddsmith calibrate`: repair a model's probabilities."""


def command() -> None:
    """Repair a model's probabilities, or leave them alone if they are good."""
    from oddsmith.calibrators import METHODS

    print("\n".join(METHODS))
