"""Arithmetic on many values at once, in vector registers."""
