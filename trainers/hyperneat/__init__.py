"""HyperNEAT: evolve CPPNs that paint a substrate."""
