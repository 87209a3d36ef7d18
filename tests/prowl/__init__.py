"""PR-OWL theories for tests: writing them in each dialect, drawing them at random, and answering by enumeration."""
