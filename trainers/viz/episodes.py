"""Episodes as frames, for a window or a video."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hyperneat import NetworkBatch
from jitcore.arrays import Array
from trainers.rollouts.env_spec import name_of
from trainers.scoring import Evaluation
from trainers.viz.network import NetworkDrawing

PANEL_WIDTH = 320
# One palette for a whole GIF would hold every frame in memory.
_PALETTE_A_FRAME = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"


class EpisodeRenderer:
    """Iterate it for RGB frames; `returns` gains each episode's as it ends."""

    def __init__(self, evaluation: Evaluation, seeds: Array) -> None:
        self._evaluation, self._seeds = evaluation, seeds
        self._adapter = evaluation.spec.adapter(render_mode="rgb_array")
        self.title = name_of(evaluation.spec.env)
        self.fps: int = self._adapter.env.metadata.get("render_fps", 30)
        self.returns: list[float] = []
        self._drawing: NetworkDrawing | None = None

    def __iter__(self) -> Iterator[Array]:
        adapter, evaluation = self._adapter, self._evaluation
        try:
            for seed in self._seeds.tolist():
                actor = evaluation.controller.actor([evaluation.policy], adapter.team, 1)
                (observations, info), total, done = adapter.reset(seed), 0.0, False
                while not done:
                    acting = np.ones(adapter.team.agents, bool)
                    if np.shape(info.get("active", 0)) == acting.shape:
                        acting &= info["active"]
                    actions = actor(observations, acting)
                    batch = getattr(actor, "batch", None)
                    live = isinstance(batch, NetworkBatch)
                    yield self._frame(
                        batch.values(int(acting.argmax())) if batch and live else None
                    )
                    observations, reward, done, info = adapter.step(actions)
                    total += reward
                self.returns.append(total)
                yield self._frame(None)
        finally:
            adapter.env.close()

    def _frame(self, values: dict[int, float] | None) -> Array:
        scene, champion = self._adapter.env.render(), self._evaluation.champion
        if not isinstance(scene, np.ndarray):
            raise ValueError(f"{self.title} draws no RGB picture")
        if champion is None:
            return scene
        if self._drawing is None:
            title = "CPPN" if champion.metadata.substrate else "network of the first active agent"
            self._drawing = NetworkDrawing(champion.network, (PANEL_WIDTH, len(scene)), title)
        return np.hstack([scene, self._drawing.picture(values)])


def save_video(renderer: EpisodeRenderer, path: Path) -> None:
    """Write frames as they come, and put the file in place only once it is whole."""
    import imageio_ffmpeg

    formats = {
        ".mp4": {"output_params": ["-preset", "veryfast"], "macro_block_size": 2},
        ".gif": {
            "codec": "gif",
            "pix_fmt_out": "pal8",
            "macro_block_size": 1,
            "quality": None,
            "output_params": ["-vf", _PALETTE_A_FRAME],
        },
    }
    if path.suffix.lower() not in formats:
        raise ValueError(f"{path}: a video must end in .gif or .mp4")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial, writer = path.with_name(f".{path.stem}.partial{path.suffix}").absolute(), None
    partial.touch()  # so that a folder that cannot be written gives a plain error
    try:
        for frame in renderer:
            if writer is None:
                options = formats[path.suffix.lower()] | {"ffmpeg_log_level": "error"}
                writer = imageio_ffmpeg.write_frames(
                    partial, frame.shape[1::-1], fps=renderer.fps, **options
                )
                writer.send(None)
            writer.send(np.ascontiguousarray(frame))
        if writer is not None:
            writer.close()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
