"""`python -m trainers.cmaes --env ID`."""

from trainers.cli.train import main

if __name__ == "__main__":
    main("cmaes")
