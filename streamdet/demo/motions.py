"""How the figure's arms move in each gesture, and in movements that are no gesture."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Arm(NamedTuple):
    """In degrees. A limb rises from hanging (0) to overhead (180), in a plane that is turned
    from sideways (0) through forwards (90) to across the body (180)."""

    upper_rise: float
    upper_turn: float
    fore_rise: float
    fore_turn: float


REST = Arm(8, 20, 10, 70)

Pose = tuple[Arm, Arm]
Motion = Callable[[float], Pose]  # of the share of it that is done


def _there_and_back(share: float, hold: float) -> float:
    """Eases from 0 to 1, stays there for the middle `hold`, and eases back."""
    rise = np.clip(min(share, 1 - share) / ((1 - hold) / 2), 0, 1)
    return float(1 - np.cos(np.pi * rise)) / 2


def _towards(goal: Arm, amount: float, rest: Arm = REST) -> Arm:
    return Arm(*(a + (b - a) * amount for a, b in zip(rest, goal, strict=True)))


def arms_sideways(rng: np.random.Generator) -> Motion:
    top, turn, hold = rng.uniform(145, 172), rng.uniform(0, 20), rng.uniform(0, 0.15)
    goal, rest = Arm(top, turn, top + rng.uniform(5, 35), turn), REST._replace(fore_turn=20)
    return lambda share: (arm := _towards(goal, _there_and_back(share, hold), rest), arm)


def arms_forward(rng: np.random.Generator) -> Motion:
    top, turn, hold = rng.uniform(145, 175), rng.uniform(65, 90), rng.uniform(0, 0.3)
    goal, rest = Arm(top, turn, min(top + 20, 180), turn + 10), Arm(8, turn, 10, turn)
    return lambda share: (arm := _towards(goal, _there_and_back(share, hold), rest), arm)


def wave(rng: np.random.Generator) -> Motion:
    elbow, swing, waves = rng.uniform(25, 85), rng.uniform(15, 32), rng.uniform(3, 5.5)
    lean, turn, left = rng.uniform(150, 175), rng.uniform(5, 35), rng.random() < 0.5

    def pose(share: float) -> Pose:
        goal = Arm(elbow, turn, lean + swing * np.sin(2 * np.pi * waves * share), turn)
        arm = _towards(goal, _there_and_back(share, 0.55))
        return (arm, REST) if left else (REST, arm)

    return pose


def fidget(rng: np.random.Generator) -> Motion:
    """Hands to the chest, face or hips, folded arms, talking with the hands."""
    goals = [Arm(*rng.uniform((5, 10, 50, 100), (50, 90, 160, 175))) for _ in range(2)]
    goals[rng.integers(2)] = (REST, *goals)[rng.integers(3)]
    hold, shake, beats = rng.uniform(0.2, 0.7), rng.uniform(0, 20), rng.uniform(1, 5)

    def pose(share: float) -> Pose:
        jitter = shake * np.sin(2 * np.pi * beats * share)
        left, right = (
            _towards(goal._replace(fore_rise=goal.fore_rise + jitter), _there_and_back(share, hold))
            for goal in goals
        )
        return left, right

    return pose


MOTIONS = {motion.__name__: motion for motion in (arms_sideways, arms_forward, wave, fidget)}
