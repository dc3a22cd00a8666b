"""Rules that decide in place of the costs. To add one, write its file and name it in `AnyRule`."""

from typing import TypeAlias

from oddsmith.scoring.rules.base import DecisionRule
from oddsmith.scoring.rules.certified import (
    CertifiedAbstention,
    CertifiedByGroup,
    CertifiedSets,
    CertifiedThreshold,
)
from oddsmith.scoring.rules.threshold import Threshold

AnyRule: TypeAlias = Threshold | CertifiedThreshold | CertifiedByGroup | CertifiedAbstention | CertifiedSets

__all__ = ["AnyRule", "DecisionRule", "Threshold"]
