"""Rows seen in blocks."""
