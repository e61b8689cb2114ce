"""Draw a driving world: following its cars, or the whole track."""

from envs.driving.drawing.pictures import draw, draw_overview
from envs.driving.drawing.scene import Scene

__all__ = ["Scene", "draw", "draw_overview"]
