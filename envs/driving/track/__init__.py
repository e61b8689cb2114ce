"""From a track as its author wrote it to the arrays that the kernels read."""
