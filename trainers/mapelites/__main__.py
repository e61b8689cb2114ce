"""`python -m trainers.mapelites --env ID`."""

from trainers.cli.train import main

if __name__ == "__main__":
    main("mapelites")
