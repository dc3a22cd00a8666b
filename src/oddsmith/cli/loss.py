"""`oddsmith loss`: is a loss calibrated, and what regret does it guarantee?"""


def command() -> None:
    """Say whether minimising a loss leads to the right decision, and what regret it guarantees."""
    from oddsmith.losses import CATALOGUE

    print("\n".join(f"{loss.name:<16}{loss.formula}" for loss in CATALOGUE.values()))
