"""The one place where the golden tests look inside a simulation."""

import numpy as np


def track_geometry(env):
    """The track that a driving environment is on, as tables of metres."""
    track = env.unwrapped.simulation.track(0)

    def table(records, *fields):
        return np.column_stack([records[field] for field in fields]).astype(float)

    centres = [table(line.stations, "x", "y", "z", "half_width") for line in track.lines]
    return {
        "centre_lines": np.concatenate(centres),
        "walls": np.concatenate(track.rings),
        "obstacles": table(track.obstacles, "x", "y", "cos", "sin", "half_length", "half_width"),
        "gates": table(track.arrays.gates, "x", "y", "cos", "sin", "left", "right"),
        "traffic": table(track.arrays.lanes, "crossing", "along", "offset", "speed"),
        "starts": table(track.arrays.starts, "x", "y", "cos", "sin"),
    }
