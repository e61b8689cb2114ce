"""`python -m trainers.hyperneat --env ID`."""

from trainers.train_command import main

if __name__ == "__main__":
    main("hyperneat")
