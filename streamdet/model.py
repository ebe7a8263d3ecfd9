"""A trained model, and its file: a NumPy archive of plain arrays, laid out in docs/training.md."""

import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.files import replacing
from streamdet.keyframes.chains import LEAST_GAP, Chains
from streamdet.keyframes.layer import Layer
from streamdet.poselets.scorer import HALF, Poselets

FORMAT_VERSION = 1
SHIPPED = ("interactions", "gestures")
LARGEST_MODEL = 256 * 2**20
LONGEST_TAU = 60.0

_PARTS = {"poselets": Poselets, "chains": Chains, "layer": Layer}


@dataclass(frozen=True)
class Model:
    actions: tuple[str, ...]
    poselets: Poselets
    chains: Chains
    layer: Layer

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model whole or not at all."""
        arrays = {
            f"{part}.{name}": array
            for part in _PARTS
            for name, array in vars(getattr(self, part)).items()
        }
        header = json.dumps({"version": FORMAT_VERSION, "actions": self.actions})
        with replacing(Path(path)) as file:
            np.savez_compressed(file, header=header, **arrays)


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
    if header["version"] != FORMAT_VERSION:
        raise StreamdetError(
            f"{path} has format version {header['version']!r} and this streamdet reads "
            f"{FORMAT_VERSION}; upgrade streamdet"
        )
    _validate(header["actions"], arrays)
    fields: dict[str, dict[str, np.ndarray]] = {part: {} for part in _PARTS}
    for key, array in arrays.items():
        part, name = key.split(".")
        fields[part][name] = np.ascontiguousarray(array)
    return Model(tuple(header["actions"]), **{p: kind(**fields[p]) for p, kind in _PARTS.items()})


def _validate(names: list[str], arrays: dict[str, np.ndarray]) -> None:
    """The kernels check no bounds, so every shape must be right."""
    actions = len(set(names))
    _, keyframes, poselets = arrays["chains.unary"].shape
    rank = arrays["chains.basis"].shape[1]
    layout = {
        "poselets.templates": ("float32", (poselets, 2, HALF)),
        "poselets.offsets": ("float32", (poselets,)),
        "poselets.either_way": ("bool", (poselets,)),
        "chains.unary": ("float32", (actions, keyframes, poselets)),
        "chains.pairwise": ("float32", (actions, keyframes - 1, rank, rank)),
        "chains.bias": ("float32", (actions, keyframes)),
        "chains.basis": ("float32", (2 * poselets, rank)),
        "chains.tau": ("float64", (actions,)),
        "layer.weights": ("float64", (keyframes,)),
        "layer.bias": ("float64", (actions,)),
        "layer.seen_above": ("float64", (keyframes,)),
        "layer.lead": ("float64", (actions,)),
        "layer.tail": ("float64", (actions,)),
    }
    if not (
        layout == {key: (str(array.dtype), array.shape) for key, array in arrays.items()}
        and min(actions, keyframes, poselets, rank) > 0
        and isinstance(names, list)
        and len(names) == actions
        and all(isinstance(name, str) and name for name in names)
        and all(np.isfinite(array).all() for array in arrays.values())
        and all(LEAST_GAP < tau <= LONGEST_TAU for tau in arrays["chains.tau"])
    ):
        raise ValueError("layout")
