"""Episodes as frames, for a window or a video."""

import os
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from jitcore.arrays import BoolArray, Int64Array, UInt8Array
from trainers.evaluation import Evaluation, with_names
from trainers.rollouts.encodings import DirectActor
from trainers.rollouts.env_spec import name_of
from trainers.rollouts.episodes import Episode
from trainers.rollouts.policies import Actor
from trainers.viz.layout import Layout
from trainers.viz.panel import NetworkPanel

PANEL_WIDTH = 400


class EpisodeRenderer:
    """Iterate it for RGB frames; `returns` gains each episode's as it ends."""

    def __init__(self, evaluation: Evaluation, seeds: Int64Array) -> None:
        self._evaluation, self._seeds = evaluation, seeds
        has_notes = "annotated" in evaluation.survey.metadata.get("render_modes", ())
        self._adapter = evaluation.spec.adapter(
            render_mode="annotated" if has_notes else "rgb_array"
        )
        self.title = name_of(evaluation.spec.env)
        self.fps: int = self._adapter.env.metadata.get("render_fps", 30)
        self.returns: list[float] = []
        self._drawing: NetworkPanel | None = None

    def __iter__(self) -> Iterator[UInt8Array]:
        adapter, evaluation = self._adapter, self._evaluation
        with closing(adapter.env):
            for seed in self._seeds.tolist():
                actor = evaluation.actor(adapter)
                episode = Episode(adapter, actor, seed, finite=evaluation.champion is not None)
                for acting in episode:
                    yield self._frame(_node_values(actor, acting))
                self.returns.append(episode.total_reward)
                yield self._frame(None)

    def _frame(self, values: dict[int, float] | None) -> UInt8Array:
        scene, champion = self._adapter.env.render(), self._evaluation.champion
        if not isinstance(scene, np.ndarray) or scene.dtype != np.uint8 or scene.shape[2:] != (3,):
            raise ValueError(
                f"{self.title} draws no RGB picture of shape (height, width, 3), uint8"
            )
        if champion is None:
            return scene
        if self._drawing is None:
            title = "CPPN" if champion.encoding.paints else "network of the first active agent"
            layout = Layout(with_names(champion))
            self._drawing = NetworkPanel(layout, (PANEL_WIDTH, len(scene)), title)
        return np.hstack([scene, self._drawing.picture(values)])


def _node_values(actor: Actor, acting: BoolArray) -> dict[int, float] | None:
    """Those of the first acting agent, if a direct network drives it."""
    if isinstance(actor, DirectActor):
        return actor.batch.values(int(acting.argmax()))
    return None


def show_in_window(renderer: EpisodeRenderer) -> None:
    """Play until the renderer ends, or the user closes the window or presses Esc."""
    import pygame

    pygame.display.init()
    if (
        pygame.display.get_driver() in ("offscreen", "dummy")
        and "SDL_VIDEODRIVER" not in os.environ
    ):
        raise ValueError("there is no screen here; save the episode with --video FILE")
    pygame.display.set_caption(renderer.title)
    clock = pygame.time.Clock()
    for frame in renderer:
        screen = pygame.display.get_surface() or pygame.display.set_mode(frame.shape[1::-1])
        pygame.surfarray.blit_array(screen, frame.swapaxes(0, 1))
        pygame.display.flip()
        clock.tick(renderer.fps)
        events = pygame.event.get()
        if any(e.type == pygame.QUIT or getattr(e, "key", 0) == pygame.K_ESCAPE for e in events):
            break
    pygame.display.quit()
