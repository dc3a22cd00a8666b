"""What can be promised? Rules that meet a target on new rows, with a stated confidence."""

from oddsmith.workflow.certify.result import Certificate
from oddsmith.workflow.certify.run import certify

__all__ = ["Certificate", "certify"]
