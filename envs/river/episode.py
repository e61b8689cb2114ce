"""An episode as a ladder of worlds: what all three river ids do around a move."""

from typing import NamedTuple

import numpy as np

from envs.simulation import Outcome, begin_episode, end_step
from jitcore.arrays import BoolArray, Float32Array, Int32Array, Int64Array, UInt64Array
from jitcore.compiler import helper, one_type_kernel
from jitcore.rng import scramble
from riverworld.generation import begin_world, generate
from riverworld.state import Failure, Rivers, Rules


class Report(NamedTuple):
    """The arrays behind `info`. The first five describe the world that the last step was in."""

    solved: BoolArray  # (worlds,) every animat that began it arrived
    steps: Int32Array  # (worlds,)
    width: Int32Array  # (worlds,)
    failure: Int32Array  # (worlds,) Failure
    died: BoolArray  # (worlds,) that failure was water or a trap
    position: Float32Array  # (worlds, animats, 2) row, col
    speed: Float32Array  # (worlds, animats) moves in the last step
    carrying: BoolArray  # (worlds, animats)


class Batch(NamedTuple):
    """All the worlds of one simulation."""

    rules: Rules
    rivers: Rivers
    report: Report
    out: Outcome
    levels: Int64Array  # (worlds,) the level that each plays; empty if there are none


@one_type_kernel
def start(batch: Batch, worlds: Int64Array, seeds: UInt64Array, laid_out: bool) -> None:
    """Begin episodes, in fresh worlds or in the single world that is `laid_out` already."""
    rules, rivers, report, out = batch.rules, batch.rivers, batch.report, batch.out
    for i in range(len(worlds)):
        index = worlds[i]
        world, animats = rivers.worlds[index], rivers.animats[index]
        world.stream = seeds[i]
        for animat in range(len(animats)):
            animats[animat].failed, report.speed[index, animat] = False, 0
        if laid_out:
            begin_world(world, animats)
        else:
            world.width, world.last_width = rules.first_width, rules.last_width
            _generate(batch, index)
        begin_episode(out, index)
        _report_world(rivers, report, index, False)
        _report_animats(rivers, report, index)


@helper
def conclude(batch: Batch, index: int, max_steps: int) -> None:
    """End a step. Once nobody is left playing, those who arrived go on to a wider river."""
    rivers, report, out = batch.rivers, batch.report, batch.out
    world, animats = rivers.worlds[index], rivers.animats[index]
    playing, arrived = False, False
    for i in range(len(animats)):
        playing |= animats[i].playing
        arrived |= animats[i].arrived
    _report_world(rivers, report, index, not playing and world.failure == Failure.NONE)
    more = world.width < world.last_width
    for i in range(len(animats)):
        out.active[index, i] = animats[i].playing or (animats[i].arrived and more)
    if arrived and more and not playing:
        world.width += 1
        _generate(batch, index)
    _report_animats(rivers, report, index)
    end_step(out, index, max_steps)


@helper
def _generate(batch: Batch, index: int) -> None:
    """A level's worlds come from a stream of their own, so that no play can change a later one."""
    rules, rivers = batch.rules, batch.rivers
    world, has_level = rivers.worlds[index], len(batch.levels) > 0
    episodes_stream = world.stream
    if has_level:
        rung = np.uint64(world.width - rules.first_width)
        world.stream = np.uint64(batch.levels[index]) ^ scramble(rung)  # which leaves 0 as it is
    generate(rules, world, rivers.grids[index], rivers.animats[index])
    if has_level:
        world.stream = episodes_stream


@helper
def _report_world(rivers: Rivers, report: Report, index: int, solved: bool) -> None:
    world = rivers.worlds[index]
    report.solved[index], report.failure[index] = solved, world.failure
    report.steps[index], report.width[index] = world.steps, world.width
    report.died[index] = world.failure == Failure.DROWNED or world.failure == Failure.TRAPPED


@helper
def _report_animats(rivers: Rivers, report: Report, index: int) -> None:
    for i in range(rivers.animats.shape[1]):
        animat = rivers.animats[index, i]
        report.position[index, i, 0], report.position[index, i, 1] = animat.row, animat.col
        report.carrying[index, i] = animat.carrying
