"""Episodes as a video that a notebook plays inline."""

import base64
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from inputcheck.values import Arguments
from trainers.evaluation import Policy, prepare_evaluation
from trainers.rollouts.env_spec import Environment
from trainers.rollouts.policies import Per
from trainers.rollouts.seeds import evaluation_seeds
from trainers.viz.episodes import EpisodeRenderer
from trainers.viz.video import save_video


@dataclass(frozen=True)
class Replay:
    """What `replay` recorded. As a notebook cell's last value, it plays."""

    mp4: bytes = field(repr=False)
    """The contents of a video file."""
    returns: list[float]
    """Each episode's."""

    def _repr_html_(self) -> str:
        source = f"data:video/mp4;base64,{base64.b64encode(self.mp4).decode()}"
        return f'<video controls autoplay loop muted style="max-width:100%" src="{source}"></video>'


def replay(
    policy: Policy,
    env: Environment | None = None,
    *,
    env_args: Arguments | None = None,
    episodes: int = 1,
    seed: int = 0,
    per: Per = "agent",
) -> Replay:
    """Record a policy as it plays, with its network beside it. The arguments are `score`'s.

    Example:
        >>> replay("driving", "CollectiveDrive-Track3-Hard")
    """
    evaluation = prepare_evaluation(policy, env, env_args or {}, per)
    renderer = EpisodeRenderer(evaluation, evaluation_seeds(seed, episodes))
    with tempfile.TemporaryDirectory() as folder:
        save_video(renderer, renderer.fps, path := Path(folder, "replay.mp4"))
        return Replay(path.read_bytes(), renderer.returns)
