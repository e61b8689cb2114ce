"""Substrates: layers of coordinates, whose weights a CPPN paints."""
