"""`python -m trainers.hyperneat --env ID`."""

from trainers.cli.train import main

if __name__ == "__main__":
    main("hyperneat")
