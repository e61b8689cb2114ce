"""What the three views share: their metadata, and rendering to text, pixels or a window."""

from typing import TYPE_CHECKING

from envs.simulation import Simulation
from inputcheck.names import suggestion
from inputcheck.values import Table
from jitcore.arrays import UInt8Array

if TYPE_CHECKING:
    from pygame.time import Clock


def describe(simulation: Simulation) -> Table:
    """Build `metadata`; docs/architecture.md has the contract."""
    return {
        "name": simulation.name,
        "render_modes": list(simulation.render_modes),
        "render_fps": simulation.render_fps,
        "rules_version": simulation.rules_version,
        "max_steps": simulation.max_steps,
        "policy_args": simulation.policy_args,
        "shaping_args": list(simulation.shaping_args),
        "observation_names": list(simulation.observation_names),
        "action_names": list(simulation.action_names),
        "picture_args": dict(simulation.picture_args),
        "team": {
            "agents": simulation.agents,
            "observation_shape": simulation.observation_space.shape,
            "action_shape": simulation.action_space.shape,
        },
    }


class Display:
    """Renders a simulation in one mode. A window opens at the first frame and shows world 0."""

    def __init__(self, simulation: Simulation, mode: str | None) -> None:
        if mode is not None and mode not in simulation.render_modes:
            hint = suggestion(str(mode), simulation.render_modes)
            raise ValueError(f"{simulation.name}: unknown render_mode {mode!r}; {hint}")
        self._simulation, self._mode = simulation, mode
        self._clock: Clock | None = None

    def render(self, world: int = 0) -> UInt8Array | str | None:
        """Give a world's picture or text, or show it in the window."""
        if self._mode is None:
            return None
        if not self._simulation.started:
            raise RuntimeError("call reset() before render()")
        if self._mode == "ansi":
            return self._simulation.text(world)
        if self._mode == "rgb_array":
            return self._simulation.picture(world)
        if self._mode == "annotated":
            return self._simulation.annotated_picture(world)
        if world == 0:
            self._show(self._simulation.annotated_picture(0))
        return None

    def _show(self, picture: UInt8Array) -> None:
        import pygame

        frame = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        screen = pygame.display.get_surface()
        if self._clock is None or screen is None or screen.get_size() != frame.get_size():
            pygame.display.init()
            pygame.display.set_caption(self._simulation.name)
            screen, self._clock = pygame.display.set_mode(frame.get_size()), pygame.time.Clock()
        screen.blit(frame, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(self._simulation.render_fps)

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._clock is not None:
            import pygame

            pygame.display.quit()
            self._clock = None

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_clock": None}
