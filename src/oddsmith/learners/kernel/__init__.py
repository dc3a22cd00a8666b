"""Kernel models: one stack of fitting for `fit` and for `KernelClassifier`."""
