"""Boosted trees, which LightGBM grows and Oddsmith saves and scores."""
