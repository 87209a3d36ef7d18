"""Theory, graph and question become factors."""
