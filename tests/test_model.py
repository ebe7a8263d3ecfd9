import json
from dataclasses import replace

import numpy as np
import pytest

from streamdet import StreamdetError, load_model


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def assert_same(a, b):
    assert a.actions == b.actions
    assert a.poselets.names == b.poselets.names
    np.testing.assert_equal(a.arrays(), b.arrays())


def rewrite(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    with path.open("wb") as file:
        np.savez(file, **(arrays | change(arrays)))


def test_a_model_opens_as_it_was_saved(model, tmp_path):
    named = replace(model, actions=("größe/1", 'say "hi"'))
    named.save(tmp_path / "model")
    assert_same(load_model(tmp_path / "model"), named)


def test_damage_is_refused_or_harmless(model, saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    refused = 0
    for place in [
        *rng.integers(0, len(whole), 60),
        *rng.integers(len(whole) - 1000, len(whole), 200),
    ]:
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert_same(load_model(saved), model)
        except StreamdetError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    "change",
    [
        lambda a: {"templates.weights": a["templates.weights"][:-1]},
        lambda a: {"chains.unary": a["chains.unary"] * np.nan},
        lambda a: {"chains.tau": a["chains.tau"] * 1e9},
        lambda a: {"layer.bias": a["layer.bias"].astype(object)},
        lambda a: {"header": str(a["header"]).replace('"wave"', '"raise"')},
        lambda a: {"bags.vocabulary": a["bags.vocabulary"][:, 1:]},
        lambda a: {"dictionary.lengths": a["dictionary.lengths"] * 0},
        lambda a: {"dictionary.lengths": a["dictionary.lengths"][:0]},
        lambda a: {"dictionary.actions": a["dictionary.actions"][:1]},
        lambda a: {"header": "[]"},
    ],
)
def test_wrong_contents_are_refused(saved, change):
    rewrite(saved, change)
    with pytest.raises(StreamdetError, match="damaged"):
        load_model(saved)


@pytest.mark.parametrize(("version", "fix"), [(99, "upgrade"), (1, "train it again")])
def test_another_format_says_what_to_do(saved, version, fix):
    rewrite(saved, lambda _: {"header": json.dumps({"version": version})})
    with pytest.raises(StreamdetError, match=f"version {version}.*{fix}"):
        load_model(saved)


def test_a_failed_save_leaves_the_old_file(model, saved, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError("no space")

    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        model.save(saved)
    assert_same(load_model(saved), model)
    assert list(saved.parent.iterdir()) == [saved]
