"""Read what users write into typed values, or give a short error that names the cause.

Both the environments and the trainers build on this package. It knows nothing of either.
"""
