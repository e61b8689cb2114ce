"""The files that the built-in optimisers add to a run's folder. docs/files.md describes each."""

SPECIES = "species.csv"
NOVELTY = "novelty.csv"
ARCHIVE = "archive.f32"
ELITE_TABLE = "elites.csv"
ELITE_NETWORKS = "elites.jsonl"
ELITE_GRID = "elites-grid.json"
