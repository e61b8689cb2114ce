"""MAP-Elites: evolve the best network for each kind of behaviour."""
