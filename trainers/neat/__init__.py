"""NEAT: evolve networks that control agents directly."""
