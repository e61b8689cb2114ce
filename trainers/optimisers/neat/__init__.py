"""How genomes breed: classes that plug into neat-python, and their configuration."""
