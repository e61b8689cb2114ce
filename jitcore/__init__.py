"""How kernels are compiled and cached, and the records and random streams that they work on.

Both the environments and the networks build on this package. It knows nothing of either.
"""
