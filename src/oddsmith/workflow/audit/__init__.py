"""The audit of any model's predictions: can I trust them, what should I do, and what is left to gain?"""

from oddsmith.workflow.audit.result import Audit, Section
from oddsmith.workflow.audit.run import audit
from oddsmith.workflow.audit.sample import HeldOut
from oddsmith.workflow.audit.verdict import Verdict

__all__ = ["Audit", "HeldOut", "Section", "Verdict", "audit"]
