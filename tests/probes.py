"""The one place where the golden tests look inside a simulation."""

import numpy as np


def track_geometry(env):
    """The track that a driving environment is on, as tables of metres."""
    road = env.unwrapped.simulation.road(0)

    def table(records, *fields):
        return np.column_stack([records[field] for field in fields]).astype(float)

    centres = [table(line.stations, "x", "y", "z", "half_width") for line in road.lines]
    return {
        "centre_lines": np.concatenate(centres),
        "walls": np.concatenate(road.rings),
        "obstacles": table(road.obstacles, "x", "y", "cos", "sin", "half_length", "half_width"),
        "gates": table(road.track.gates, "x", "y", "cos", "sin", "left", "right"),
        "traffic": table(road.track.lanes, "crossing", "along", "offset", "speed"),
        "starts": table(road.track.starts, "x", "y", "cos", "sin"),
    }
