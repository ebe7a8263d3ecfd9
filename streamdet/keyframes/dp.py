"""D(n, m) of the paper's section 4, updated frame by frame from a ring of the last τ seconds.

Each entry of the ring carries the times of the keyframes that led to it. These are its
back-pointers, copied forward so that they outlive the frames they point to.
"""

from typing import NamedTuple

import numpy as np

from streamdet.jit import kernel
from streamdet.keyframes.chains import LEAST_GAP, Chains, encode


class Prefixes(NamedTuple):
    """For each action, the best chain of each length among those that ended within τ."""

    scores: np.ndarray  # (..., actions, keyframes): D plus the prefix's bias; -inf if none fits
    times: np.ndarray  # (..., actions, keyframes, keyframes): the first n + 1 of row n are set


_Weights = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]


class _Ring(NamedTuple):
    times: np.ndarray  # (slots,)
    codes: np.ndarray  # (slots, rank)
    table: np.ndarray  # (slots, actions, keyframes): D
    paths: np.ndarray  # (slots, actions, keyframes, keyframes)


class IncrementalDP:
    """Time and memory for a frame depend on τ and the frame rate, never on the stream's length."""

    def __init__(self, chains: Chains) -> None:
        self._chains = chains
        self._ring = _empty_ring(chains, 32)
        self._longest = float(chains.tau.max())
        self._next = 0

    def update(self, descriptor: np.ndarray, time: float) -> Prefixes:
        if time - self._ring.times[self._next] <= self._longest:
            self._grow()
        chains = self._chains
        code = encode(descriptor, chains.basis)
        found = _advance(self._ring, _weights(chains), self._next, time, descriptor, code)
        self._next = (self._next + 1) % len(self._ring.times)
        return Prefixes(*found)

    def forget(self, until: float) -> None:
        """Drop the chains that began by this time."""
        self._ring.table[self._ring.paths[..., 0] <= until] = -np.inf

    def _grow(self) -> None:
        """The frame rate is higher than the ring was made for."""
        slots = len(self._ring.times)
        larger = _empty_ring(self._chains, 2 * slots)
        for new, old in zip(larger, self._ring, strict=True):
            new[:slots] = np.roll(old, -self._next, axis=0)
        self._ring, self._next = larger, slots


def scan(chains: Chains, descriptors: np.ndarray, times: np.ndarray) -> Prefixes:
    """What `IncrementalDP.update` gives for each frame of a recording, in one call."""
    codes = encode(descriptors, chains.basis)
    ring = _empty_ring(chains, len(times))
    return Prefixes(*_scan(ring, _weights(chains), times, descriptors, codes))


def _weights(chains: Chains) -> _Weights:
    return chains.unary, chains.pairwise, chains.bias, chains.tau, LEAST_GAP


def _empty_ring(chains: Chains, slots: int) -> _Ring:
    shape = (slots, *chains.bias.shape)
    return _Ring(
        np.full(slots, -np.inf),
        np.zeros((slots, chains.basis.shape[1]), np.float32),
        np.zeros(shape, np.float32),
        np.zeros((*shape, chains.keyframes)),
    )


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _advance(
    ring: _Ring, weights: _Weights, now: int, time: float, descriptor: np.ndarray, code: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Write one frame into slot `now`. Earlier frames are at `now - age`, which wraps around."""
    times, codes, table, paths = ring
    unary, pairwise, bias, tau, least_gap = weights
    actions, keyframes = bias.shape
    times[now] = time
    for r in range(len(code)):
        codes[now, r] = code[r]
    scores = np.empty((actions, keyframes), np.float32)
    keyframe_times = np.empty((actions, keyframes, keyframes))
    projected = np.empty_like(code)
    for a in range(actions):
        window = 1
        while window < len(times) and time - times[now - window] <= tau[a]:
            window += 1
        for n in range(keyframes):
            lead, previous = np.float32(0), now
            if n > 0:
                for r in range(len(code)):
                    projected[r] = _dot(pairwise[a, n - 1, r], code)
                lead = np.float32(-np.inf)
                for p in range(now - window + 1, now):
                    if time - times[p] >= least_gap:
                        offer = table[p, a, n - 1] + _dot(codes[p], projected)
                        if offer > lead:
                            lead, previous = offer, p
            table[now, a, n] = lead + _dot(unary[a, n], descriptor)
            for k in range(keyframes):
                paths[now, a, n, k] = paths[previous, a, n - 1, k] if k < n else time
            best = now
            for p in range(now - window + 1, now):
                if table[p, a, n] > table[best, a, n]:
                    best = p
            scores[a, n] = table[best, a, n] + bias[a, n]
            for k in range(keyframes):
                keyframe_times[a, n, k] = paths[best, a, n, k]
    return scores, keyframe_times


@kernel
def _scan(
    ring: _Ring, weights: _Weights, times: np.ndarray, descriptors: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    scores, paths = np.empty_like(ring.table), np.empty_like(ring.paths)
    for m in range(len(times)):
        scores[m], paths[m] = _advance(ring, weights, m, times[m], descriptors[m], codes[m])
    return scores, paths
