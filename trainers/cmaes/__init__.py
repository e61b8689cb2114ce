"""CMA-ES: evolve the weights of a fixed network."""
