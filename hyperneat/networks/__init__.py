"""Networks as plain data, and many of them run in one compiled call."""
