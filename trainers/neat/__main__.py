"""`python -m trainers.neat --env ID`."""

from trainers.cli.train import main

if __name__ == "__main__":
    main("neat")
