"""Variables, factors and errors."""
