"""The model language: its grammar, its checks and the theory that results."""
