"""Labelled rows, checked once: the Dataset, its folds and samples, and the checks of inputs and labels."""
