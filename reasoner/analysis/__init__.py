"""Explanation and sensitivity."""
