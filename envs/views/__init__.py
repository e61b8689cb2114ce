"""The three standard APIs over any `Simulation`."""
