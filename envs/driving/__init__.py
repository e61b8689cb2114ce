"""Collective driving (Huang 2019). The rules are in docs/driving.md."""
