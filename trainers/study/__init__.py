"""Whole experiments from one TOML file: runs, evaluations, comparisons and a report."""
