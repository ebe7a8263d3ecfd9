from itertools import combinations, pairwise

import numpy as np
import pytest

from streamdet.keyframes.chains import LEAST_GAP, Chains, presence_and_absence
from streamdet.keyframes.dp import IncrementalDP, scan
from streamdet.keyframes.learning import TRAINING_TAU, fits_a_chain

ACTIONS, POSELETS, RANK = 2, 5, 3


def random_chains(rng, keyframes):
    shapes = [
        (ACTIONS, keyframes, 2 * POSELETS),
        (ACTIONS, keyframes - 1, RANK, RANK),
        (ACTIONS, keyframes),
        (2 * POSELETS, RANK),
    ]
    weights = [0.5 * rng.standard_normal(shape, np.float32) for shape in shapes]
    return Chains(*weights, tau=rng.uniform(0.2, 0.9, ACTIONS))


def random_stream(rng, frames, fps, dropped):
    times = np.cumsum(rng.geometric(1 - dropped, frames)) / fps
    return rng.standard_normal((frames, 2 * POSELETS), np.float32), times


def link(chains, action, step, earlier, later):
    """The pairwise term as the paper writes it, on the full outer product."""
    weights = chains.basis @ chains.pairwise[action, step] @ chains.basis.T
    return (weights * np.outer(presence_and_absence(earlier), presence_and_absence(later))).sum()


def equation_1(chains, action, descriptors):
    unary = sum(chains.unary[action, n] @ frame for n, frame in enumerate(descriptors))
    pairs = sum(link(chains, action, n, *pair) for n, pair in enumerate(pairwise(descriptors)))
    return unary + pairs + chains.bias[action, len(descriptors) - 1]


def whole_table(chains, action, descriptors, times):
    """D(n, m) of the paper's section 4, offline."""
    table = np.full((chains.keyframes, len(times)), -np.inf)
    table[0] = descriptors @ chains.unary[action, 0]
    for n in range(1, chains.keyframes):
        for m, frame in enumerate(descriptors):
            gaps = times[m] - times
            offers = [
                table[n - 1, p] + link(chains, action, n - 1, descriptors[p], frame)
                for p in np.flatnonzero((gaps >= LEAST_GAP) & (gaps <= chains.tau[action]))
            ]
            table[n, m] = max(offers, default=-np.inf) + chains.unary[action, n] @ frame
    return table


@pytest.mark.parametrize("dropped", [0, 0.5])
@pytest.mark.parametrize("seed", range(8))
def test_equals_brute_force(seed, dropped):
    rng = np.random.default_rng(seed)
    chains = random_chains(rng, keyframes=1 + seed % 4)
    descriptors, times = random_stream(rng, 12, 10, dropped)
    program = IncrementalDP(chains)
    for m in range(len(times)):
        scores = program.update(descriptors[m], times[m]).scores
        for (action, n), score in np.ndenumerate(scores):
            tau = chains.tau[action]
            allowed = [
                list(frames)
                for frames in combinations(range(m + 1), n + 1)
                if times[m] - times[frames[-1]] <= tau
                and all(LEAST_GAP <= gap <= tau for gap in np.diff(times[list(frames)]))
            ]
            best = max(
                (equation_1(chains, action, descriptors[f]) for f in allowed), default=-np.inf
            )
            assert score == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize(("fps", "dropped"), [(10, 0), (15, 0.5), (30, 0.9), (120, 0.1)])
@pytest.mark.parametrize("seed", range(3))
def test_equals_the_offline_answer_and_points_back_to_it(seed, fps, dropped):
    rng = np.random.default_rng(seed)
    chains = random_chains(rng, keyframes=4)
    descriptors, times = random_stream(rng, 150, fps, dropped)
    tables = [whole_table(chains, action, descriptors, times) for action in range(ACTIONS)]
    program, scanned = IncrementalDP(chains), scan(chains, descriptors, times)
    for m, time in enumerate(times):
        scores, paths = program.update(descriptors[m], time)
        np.testing.assert_allclose(scores, scanned.scores[m], atol=1e-3)
        for (action, n), score in np.ndenumerate(scores):
            window = (times <= time) & (time - times <= chains.tau[action])
            best = tables[action][n, window].max() + chains.bias[action, n]
            assert score == pytest.approx(best, abs=1e-3)
            if np.isfinite(score):
                keyframes = descriptors[times.searchsorted(paths[action, n, : n + 1])]
                assert equation_1(chains, action, keyframes) == pytest.approx(score, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_no_chain_uses_a_forgotten_frame(seed):
    rng = np.random.default_rng(seed)
    chains = random_chains(rng, keyframes=4)
    descriptors, times = random_stream(rng, 60, 15, 0)
    used, fresh = IncrementalDP(chains), IncrementalDP(chains)
    for frame, time in zip(descriptors[:30], times[:30], strict=True):
        used.update(frame, time)
    used.forget(times[29])
    for frame, time in zip(descriptors[30:], times[30:], strict=True):
        np.testing.assert_allclose(
            used.update(frame, time).scores, fresh.update(frame, time).scores, atol=1e-4
        )


def test_a_long_stream_costs_no_memory_and_no_precision():
    rng = np.random.default_rng(0)
    chains = random_chains(rng, keyframes=4)
    descriptors, times = random_stream(rng, 5000, 16, 0)
    old, new = IncrementalDP(chains), IncrementalDP(chains)
    for frame, time in zip(descriptors, times + 30 * 86400, strict=True):
        late = old.update(frame, time)
    for frame, time in zip(descriptors[-100:], times[-100:], strict=True):
        fresh = new.update(frame, time)
    np.testing.assert_array_equal(late.scores, fresh.scores)
    assert len(old._ring.times) == len(new._ring.times)


@pytest.mark.parametrize("seed", range(30))
def test_training_knows_where_a_chain_fits(seed):
    rng = np.random.default_rng(seed)
    chains = random_chains(rng, 4)
    chains.tau[:] = TRAINING_TAU
    descriptors, times = random_stream(rng, 6, 15, rng.uniform(0, 0.95))
    assert (
        fits_a_chain(times, 4)
        == np.isfinite(scan(chains, descriptors, times).scores[:, 0, -1]).any()
    )
