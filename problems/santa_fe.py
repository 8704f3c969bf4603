"""The artificial ant on the Santa Fe trail."""

from typing import NamedTuple

import numpy as np

from gpcore.arrays import Flags, Integers
from gpcore.compiling.intrinsics import copy_range
from gpcore.compiling.kernels import kernel
from gpcore.problem import Problem, problem
from problems import agents
from problems.agents import Probe, Scene
from problems.linking import (
    BRANCH,
    END,
    NEXT,
    OTHERWISE,
    SEQUENCE,
    Program,
    code_at,
)

SIDE, STEPS = 32, 600
# The columns that hold a pellet, by row.
TRAIL = {
    0: (1, 2, 3), 1: (3,), 2: (3, 25, 26, 27), 3: (3, 24, 29), 4: (3, 24, 29),
    5: (3, 4, 5, 6, 8, 9, 10, 11, 12, 21, 22), 6: (12, 29), 7: (12, 20), 8: (12, 20),
    9: (12, 20, 29), 10: (20,), 11: (12,), 12: (12, 29), 13: (12, 20), 14: (12, 20, 26, 27, 28),
    15: (17, 23), 17: (12,), 18: (12, 16, 24), 19: (12, 16, 27), 20: (12, 16), 21: (12, 16),
    22: (12, 26), 23: (12, 23), 24: (3, 4, 7, 8, 9, 10, 11, 16), 25: (1, 16), 26: (1, 16),
    27: (1, 8, 9, 10, 11, 12, 13, 14), 28: (1, 7), 29: (7,), 30: (2, 3, 4, 5),
}  # fmt: skip
PELLETS = sum(map(len, TRAIL.values()))

_PRIMITIVES = [
    *agents.terminals("MOVE", "LEFT", "RIGHT", agents.NOOP),
    agents.function("IF-FOOD-AHEAD", 2, BRANCH),
    agents.function("PROGN2", 2, SEQUENCE),
    agents.function("PROGN3", 3, SEQUENCE),
]
_MOVE, _LEFT, _RIGHT, _NOOP, _IF_FOOD_AHEAD = range(5)
# A square is 64 × row + column, so a step is one addition, and a mask wraps it round the torus.
_ROW, _TORUS = 2 * SIDE, (SIDE - 1) * (2 * SIDE + 1)
# East, south, west, north: each a quarter clockwise of the last.
_HEADINGS = np.array([1, _ROW, SIDE - 1, (SIDE - 1) * _ROW])
# The quarter turns that each terminal makes.
_TURNS = np.array([0, 3, 1, 0])
_UNKNOWN = -1


class Trail(NamedTuple):
    laid: Flags
    food: Flags


@kernel(inline=True)
def _next_step(program: Program, place: int, food_ahead: bool) -> int:
    """The next action, plus 4 times the place after it; NOOP if the ant will never act again.

    A *place* is twice a row of the program's jumps.
    """
    row, passes = place >> 1, 0
    while passes < 2:
        code = code_at(program, row)
        if code == END:
            row, passes = 0, passes + 1
        else:
            row = program.jumps[
                row, OTHERWISE if code == _IF_FOOD_AHEAD and not food_ahead else NEXT
            ]
            if code < _NOOP:
                return code + 8 * row
    return _NOOP + 4 * place


def _simulate(trail: Trail, program: Program, probe: Probe) -> tuple[int, int]:
    # The ant is a state machine: a step depends only on its place and on whether food is ahead.
    food, known_steps = trail.food, probe.registers
    copy_range(food, 0, trail.laid, 0, len(food))
    for place in range(2 * len(program.codes) + 2):
        known_steps[place] = _UNKNOWN
    square = heading = place = steps = eaten = 0
    ahead = _HEADINGS[heading]
    agents.note_place(probe, 0, 0, 0)
    while steps < STEPS:
        sees_food = food[ahead]
        if known_steps[place + sees_food] == _UNKNOWN:
            known_steps[place + sees_food] = _next_step(program, place, sees_food)
        step = known_steps[place + sees_food]
        moves = step & 3 == _MOVE
        food[ahead], eaten = sees_food & (not moves), eaten + (sees_food & moves)
        if len(probe.path) and moves:
            agents.note_place(probe, 0, ahead // _ROW, ahead % _ROW)
        # Most steps are known and meet no food. They get a loop small enough for the registers.
        until = 0 if len(probe.path) else STEPS
        while True:
            square = ahead if step & 3 == _MOVE else square
            heading, place, steps = heading + _TURNS[step & 3] & 3, step >> 2, steps + 1
            ahead, step = square + _HEADINGS[heading] & _TORUS, known_steps[place]
            if food[ahead] or step == _UNKNOWN or steps >= until:
                break
    probe.case_errors[0] = PELLETS - eaten
    state = agents.mixed(0, 4 * square + heading)
    if probe.to_the_end:
        for word in food.view(np.int64):
            state = agents.mixed(state, word)
    return eaten, state


class SantaFe(agents.AgentProblem):
    seconds_per_program = 3e-6

    def __init__(self) -> None:
        laid = np.zeros((SIDE, _ROW), np.bool_)
        for row, pellets in TRAIL.items():
            laid[row, pellets] = True
        super().__init__(_PRIMITIVES, _simulate, Trail(laid.ravel(), laid.flatten()))

    def describe_world(self, paths: list[Integers]) -> list[Scene]:
        laid, left = (squares.reshape(SIDE, _ROW)[:, :SIDE].copy() for squares in self.world)
        title = f"{PELLETS - left.sum()} of {PELLETS} pellets eaten"
        return [Scene(title, {"eaten": laid & ~left, "food left": left}, paths)]


@problem
def santa_fe(seed: int) -> Problem:
    """Eat the 89 pellets of the Santa Fe trail in 600 steps."""
    return SantaFe()
