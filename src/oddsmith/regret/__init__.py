"""Regret."""
