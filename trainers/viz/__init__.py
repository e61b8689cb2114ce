"""Videos, plots and drawings of networks."""
