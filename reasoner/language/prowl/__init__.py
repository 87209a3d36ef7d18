"""Translating the PR-OWL theories of UnBBayes into our own language."""
