"""A chain's score taken apart into the terms of Eq 1."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from streamdet.keyframes.chains import presence_and_absence
from streamdet.model import Model
from streamdet.predictions import Moment


class Term(NamedTuple):
    kind: Literal["now", "lately", "pair"]
    poselets: tuple[int, ...]  # of a pair: one in this keyframe, and one in the next
    present: tuple[bool, ...]
    value: float

    @property
    def is_in_view(self) -> bool:
        """Whether its first poselet shows in this keyframe, and so has a box."""
        return self.present[0] and self.kind != "lately"


@dataclass(frozen=True)
class Explanation:
    model: Model
    action: str
    keyframes: list[Moment]

    @property
    def bias(self) -> float:
        return float(self.model.chains.bias[self._index, -1])

    @property
    def score(self) -> float:
        parts = (self.unary(n).sum() + self.pairs(n).sum() for n in range(len(self.keyframes)))
        return self.bias + float(sum(parts))

    @property
    def _index(self) -> int:
        return self.model.actions.index(self.action)

    def unary(self, n: int) -> np.ndarray:
        """(2, poselets): what each adds at keyframe n, by how it is now and how it was lately."""
        weights = self.model.chains.unary[self._index, n]
        return (weights * self.keyframes[n].descriptor).reshape(2, -1)

    def pairs(self, n: int) -> np.ndarray:
        """(poselets, poselets): what each at keyframe n adds with each at the next, if any."""
        chains, count = self.model.chains, len(self.model.poselets.names)
        if n + 1 == len(self.keyframes):
            return np.zeros((count, count), np.float32)
        # A poselet is present or absent, so one of its two rows of the basis is multiplied by 0.
        here, there = (
            (presence_and_absence(moment.descriptor)[:, None] * chains.basis)
            .reshape(2, count, -1)
            .sum(0)
            for moment in self.keyframes[n : n + 2]
        )
        return here @ chains.pairwise[self._index, n] @ there.T

    def strongest(self, n: int, each: int) -> list[Term]:
        """The terms of keyframe n that add the most: as many of each sort, if they add at all."""
        now, lately = self.unary(n)
        present, lately_present = self.keyframes[n].descriptor.reshape(2, -1) > 0
        then_present = self.keyframes[min(n + 1, len(self.keyframes) - 1)].descriptor > 0
        pairs = self.pairs(n)

        def top(values: np.ndarray) -> list[int]:
            order = np.argsort(-values, axis=None)[:each]
            return order[values.flat[order] > 0].tolist()

        terms = [Term("now", (i,), (True,), float(now[i])) for i in top(now * present)]
        terms += [Term("now", (i,), (False,), float(now[i])) for i in top(now * ~present)]
        terms += [
            Term("lately", (i,), (True,), float(lately[i])) for i in top(lately * lately_present)
        ]
        for i, j in (divmod(flat, len(pairs)) for flat in top(pairs)):
            states = bool(present[i]), bool(then_present[j])
            terms.append(Term("pair", (i, j), states, float(pairs[i, j])))
        return terms
