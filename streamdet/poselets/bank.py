"""All of a model's poselets, and what they make of a region (the paper's section 3)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.features.cells import Cells
from streamdet.features.observer import View
from streamdet.features.regions import Region
from streamdet.poselets.bags import Bags
from streamdet.poselets.matcher import boxes_of
from streamdet.poselets.templates import Templates


class Sighting(NamedTuple):
    """One region in one frame, as poselets."""

    region: Region
    activations: np.ndarray  # φ: each poselet's best score, positive where it is present
    boxes: np.ndarray  # where each scored it


@dataclass(frozen=True)
class Poselets:
    names: tuple[str, ...]  # the templates', then the bags'
    templates: Templates
    bags: Bags

    def match(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        found = [kind.match(cells) for kind in (self.templates, self.bags) if len(kind)]
        scores, places = map(np.concatenate, zip(*found, strict=True))
        return scores, places

    def only(self, chosen: np.ndarray) -> "Poselets":
        """Those that a mask picks."""
        names = tuple(name for name, keep in zip(self.names, chosen, strict=True) if keep)
        templates, bags = np.split(chosen, [len(self.templates)])
        return Poselets(names, self.templates.only(templates), self.bags.only(bags))

    def renamed(self, changes: Mapping[str, str]) -> "Poselets":
        if unknown := [old for old in changes if old not in self.names]:
            raise StreamdetError(f"there is no poselet {unknown[0]!r}; streamdet name lists them")
        names = tuple(changes.get(name, name).strip() for name in self.names)
        if clashes := [name for name in names if not name or names.count(name) > 1]:
            raise StreamdetError(f"the name {clashes[0]!r} is empty or taken; choose another")
        return Poselets(names, self.templates, self.bags)

    def rescaled(self, zero: np.ndarray, unit: np.ndarray) -> "Poselets":
        templates, bags = np.split(np.array([zero, unit]), [len(self.templates)], axis=1)
        return Poselets(self.names, self.templates.rescaled(*templates), self.bags.rescaled(*bags))


class Scorer:
    """Follows one camera's regions, and scores a region at rest only once."""

    def __init__(self, poselets: Poselets) -> None:
        self._poselets = poselets
        self._latest: dict[int, tuple[Cells, Sighting]] = {}

    def update(self, views: Sequence[View]) -> list[Sighting]:
        before, self._latest = self._latest, {}
        for region, cells in views:
            if region.id in before and before[region.id][0] is cells:
                _, activations, boxes = before[region.id][1]
            else:
                activations, places = self._poselets.match(cells)
                boxes = boxes_of(cells.levels, places)
            self._latest[region.id] = cells, Sighting(region, activations, boxes)
        return [sighting for _, sighting in self._latest.values()]
