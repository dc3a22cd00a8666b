"""The additive model: the linear one, plus a curve for each number."""
