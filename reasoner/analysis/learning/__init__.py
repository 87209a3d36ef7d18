"""Learning the parameters of a theory or a network from data."""
