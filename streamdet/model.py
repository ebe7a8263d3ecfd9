"""A trained model, and its file: a NumPy archive of plain arrays, laid out in docs/training.md."""

import json
import os
import zipfile
import zlib
from collections import defaultdict
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.files import replacing
from streamdet.keyframes.chains import LEAST_GAP, Chains
from streamdet.keyframes.layer import Layer
from streamdet.poselets.bags import WORDS, Bags
from streamdet.poselets.bank import Poselets
from streamdet.poselets.sliding import HALF
from streamdet.poselets.templates import Templates
from streamdet.poselets.words import CENTRES, LENGTH, VOCABULARIES
from streamdet.proposals.candidates import LONGEST, SHORTEST
from streamdet.proposals.dictionary import ATOMS, COMPONENTS, LEARNERS, WIDTH, Dictionary
from streamdet.proposals.snippets import FEATURES

FORMAT_VERSION = 3
SHIPPED = ("interactions", "gestures")
LARGEST_MODEL = 256 * 2**20
LONGEST_TAU = 60.0
MOST_LENGTHS = 32


@dataclass(frozen=True)
class Model:
    actions: tuple[str, ...]
    poselets: Poselets
    chains: Chains
    layer: Layer
    dictionary: Dictionary

    def arrays(self) -> dict[str, np.ndarray]:
        parts: dict[str, Any] = {
            "templates": self.poselets.templates,
            "bags": self.poselets.bags,
            "chains": self.chains,
            "layer": self.layer,
            "dictionary": self.dictionary,
        }
        return {
            f"{p}.{f.name}": getattr(part, f.name)
            for p, part in parts.items()
            for f in fields(part)
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model whole or not at all."""
        names = {"actions": self.actions, "poselets": self.poselets.names}
        header = json.dumps({"version": FORMAT_VERSION, **names})
        with replacing(Path(path)) as file:
            np.savez_compressed(file, allow_pickle=False, header=header, **self.arrays())


def load_model(model: str | os.PathLike[str]) -> Model:
    """Load a shipped model by its name, or any model by its path."""
    path = _shipped_folder() / f"{model}.npz" if model in SHIPPED else Path(model)
    if not path.is_file():
        raise StreamdetError(
            f"there is no model {path}; give a file made by train, or one of {', '.join(SHIPPED)}"
        )
    try:
        return _read(path)
    except _DAMAGE:
        raise StreamdetError(
            f"{path} is damaged or is not a streamdet model; copy or train it again"
        ) from None


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, TypeError, LookupError),
)


def _shipped_folder() -> Path:
    """Inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / "models" if (package / "models").is_dir() else package.parent / "models"


def _read(path: Path) -> Model:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > LARGEST_MODEL:
            raise StreamdetError(f"{path} unpacks to over 256 MB, so it is not a streamdet model")
        if archive.testzip() is not None:
            raise ValueError("checksum")
        for entry in archive.namelist():
            with archive.open(entry) as file:
                arrays[Path(entry).stem] = np.lib.format.read_array(file, allow_pickle=False)
    header = json.loads(arrays.pop("header").item())
    if (version := header["version"]) != FORMAT_VERSION:
        fix = "train it again" if version < FORMAT_VERSION else "upgrade streamdet"
        raise StreamdetError(
            f"{path} has format version {version!r} and this streamdet reads "
            f"{FORMAT_VERSION}; {fix}"
        )
    _validate(header["actions"], header["poselets"], arrays)
    parts: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for key, array in arrays.items():
        part, name = key.split(".")
        parts[part][name] = np.ascontiguousarray(array)
    kinds = Templates(**parts["templates"]), Bags(**parts["bags"])
    poselets = Poselets(tuple(header["poselets"]), *kinds)
    chains, layer = Chains(**parts["chains"]), Layer(**parts["layer"])
    return Model(
        tuple(header["actions"]), poselets, chains, layer, Dictionary(**parts["dictionary"])
    )


def _validate(action_names: list[str], names: list[str], arrays: dict[str, np.ndarray]) -> None:
    """The kernels check no bounds, so every shape must be right."""
    actions, poselets, bags = len(action_names), len(names), len(arrays["bags.offsets"])
    keyframes, rank = arrays["chains.unary"].shape[1], arrays["chains.basis"].shape[1]
    lengths = arrays["dictionary.lengths"]
    layout = {
        "templates.weights": ("float32", (poselets - bags, 2, HALF)),
        "templates.offsets": ("float32", (poselets - bags,)),
        "templates.either_way": ("bool", (poselets - bags,)),
        "bags.weights": ("float32", (bags, 2, WORDS)),
        "bags.offsets": ("float32", (bags,)),
        "bags.either_way": ("bool", (bags,)),
        "bags.vocabulary": ("float32", (VOCABULARIES, CENTRES, LENGTH)),
        "bags.frequency": ("float32", (WORDS,)),
        "chains.unary": ("float32", (actions, keyframes, 2 * poselets)),
        "chains.pairwise": ("float32", (actions, keyframes - 1, rank, rank)),
        "chains.bias": ("float32", (actions, keyframes)),
        "chains.basis": ("float32", (2 * poselets, rank)),
        "chains.tau": ("float64", (actions,)),
        "layer.weights": ("float64", (keyframes, keyframes)),
        "layer.bias": ("float64", (actions, keyframes)),
        "layer.threshold": ("float64", (actions,)),
        "layer.like_above": ("float64", (actions,)),
        "layer.lead": ("float64", (actions,)),
        "layer.tail": ("float64", (actions,)),
        "layer.length": ("float64", (actions,)),
        "dictionary.lengths": ("float64", (min(len(lengths), MOST_LENGTHS),)),
        "dictionary.centre": ("float32", (FEATURES,)),
        "dictionary.basis": ("float16", (FEATURES, COMPONENTS)),
        "dictionary.actions": ("float16", (len(LEARNERS), ATOMS, WIDTH)),
        "dictionary.background": ("float16", (ATOMS, WIDTH)),
        "dictionary.calibration": ("float64", (len(LEARNERS), 2)),
    }
    if not (
        layout == {key: (str(array.dtype), array.shape) for key, array in arrays.items()}
        and min(actions, keyframes, poselets, rank) > 0
        and _are_names(action_names)
        and _are_names(names)
        and all(np.isfinite(array).all() for array in arrays.values())
        and all(LEAST_GAP < tau <= LONGEST_TAU for tau in arrays["chains.tau"])
        and SHORTEST <= lengths[0] == lengths.min() <= lengths.max() == lengths[-1] <= LONGEST
    ):
        raise ValueError("layout")


def _are_names(names: list[str]) -> bool:
    distinct = isinstance(names, list) and len(set(names)) == len(names)
    return distinct and all(isinstance(name, str) and name for name in names)
