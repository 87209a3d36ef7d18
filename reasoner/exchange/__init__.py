"""Other programs' network files, and pictures."""
