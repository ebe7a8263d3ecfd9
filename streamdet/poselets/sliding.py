"""The kernels that slide templates over cells.

They work in 16-bit integers, which is twice as fast as floats and right to one part in 10,000.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from streamdet.features.cells import PATCH_CELLS
from streamdet.features.histograms import BINS, CHANNELS, MIRRORED_CHANNEL
from streamdet.jit import kernel

_ROW = PATCH_CELLS // 2 * CHANNELS
HALF = PATCH_CELLS * _ROW
# A patch's edges and its flow are each brought to a common strength, so that clutter and violent
# motion do not match everything. These energies keep faint patches faint.
FAINT_EDGES, FAINT_FLOW = 14.0, 6.0
FLOW_WEIGHT = 0.65
UNIT = 2**15  # stands for 1. A patch is under 2 long, and each number under 1, so nothing overflows
BATCH, BLOCK = 8, 32  # the patches and the templates whose products stay in registers

_Unpacked = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
_INT, _PAIRS = ir.IntType(32), ir.VectorType(ir.IntType(16), 2 * BLOCK)
_SUMS, _TERMS = ir.VectorType(_INT, BLOCK), ir.VectorType(_INT, 2 * BLOCK)


class Packed(NamedTuple):
    blocks: np.ndarray  # int16 (blocks, 2, HALF / 2, BLOCK, 2): each template is 1 long
    units: np.ndarray  # float32 (templates,): the score that a product of 1 stands for


def pack(weights: np.ndarray) -> Packed:
    count = len(weights)
    steps = np.linalg.norm(weights, axis=(1, 2)).clip(1e-12) / (UNIT - 1)
    rounded = np.zeros((count + -count % BLOCK, 2, HALF), np.int16)
    rounded[:count] = np.round(weights / steps[:, None, None])
    blocks = rounded.reshape(-1, BLOCK, 2, HALF // 2, 2).transpose(0, 2, 3, 1, 4)
    return Packed(np.ascontiguousarray(blocks), steps / UNIT)


@kernel
def _unpack(values: np.ndarray, levels: np.ndarray) -> _Unpacked:
    """The cells as floats; the same in a mirror, last cell first; energies; each level's layout."""
    count = len(values)
    plain = np.empty(count * CHANNELS, np.float32)
    mirrored = np.empty(count * CHANNELS, np.float32)
    energies = np.empty((2, count), np.float32)
    flat = values.ravel()
    for i in range(count * CHANNELS):
        plain[i] = flat[i] * np.float32(1 / 255)
    for cell in range(count):
        first, last = np.uint64(cell * CHANNELS), np.uint64((count - 1 - cell) * CHANNELS)
        edges = flow = np.float32(0)
        for channel in range(CHANNELS):
            value = plain[first + np.uint64(channel)]
            mirrored[last + np.uint64(MIRRORED_CHANNEL[channel])] = value
            edges += value * value if channel < BINS else np.float32(0)
            flow += value * value if channel >= BINS else np.float32(0)
        energies[0, cell], energies[1, cell] = edges, flow
    layout = np.empty((len(levels), 2), np.int64)
    start = 0
    for level in range(len(levels)):
        layout[level, 0], layout[level, 1] = start, int(levels[level, 1])
        start += int(levels[level, 0] * levels[level, 1])
    return plain, mirrored, energies, layout


@kernel
def _cut(unpacked: _Unpacked, place: np.ndarray, even: np.ndarray, odd: np.ndarray) -> None:
    plain, mirrored, energies, layout = unpacked
    stride = layout[place[0], 1]
    first = layout[place[0], 0] + place[1] * stride + place[2]
    edges, flow = np.float32(FAINT_EDGES), np.float32(FAINT_FLOW)
    # Unsigned indices spare Numba its check for negative ones, which stops vectorising.
    for row in range(PATCH_CELLS):
        for column in range(PATCH_CELLS):
            edges += energies[0, np.uint64(first + row * stride + column)]
            flow += energies[1, np.uint64(first + row * stride + column)]
    edge_gain = np.float32(UNIT) / np.sqrt(edges)
    flow_gain = np.float32(UNIT * FLOW_WEIGHT) / np.sqrt(flow)
    for row in range(PATCH_CELLS):
        cell = first + row * stride
        left = np.uint64(cell * CHANNELS)
        right = np.uint64(len(plain) - (cell + PATCH_CELLS) * CHANNELS)
        to = np.uint64(row * _ROW)
        for i in range(np.uint64(_ROW)):
            gain = flow_gain if i & np.uint64(BINS) else edge_gain
            a, b = plain[left + i] * gain, mirrored[right + i] * gain
            even[to + i], odd[to + i] = np.int32(a + b), np.int32(a - b)


@kernel
def cut_patches(values: np.ndarray, levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """int16 (places, 2, HALF), in `UNIT`s."""
    unpacked = _unpack(values, levels)
    patches = np.empty((len(places), 2, HALF), np.int16)
    for i in range(len(places)):
        _cut(unpacked, places[i], patches[i, 0], patches[i, 1])
    return patches


@intrinsic
def _multiply(_: object, rows: Any, block: Any, out: Any) -> Any:
    """int16 rows (BATCH, HALF) by one packed block, into int32 (BATCH, BLOCK). All contiguous.

    Numba does not find the instruction that multiplies and adds pairs, so the loop is spelled out
    in LLVM's vector operations, which compile for any CPU.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, block, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )

        def item(array: Any, kind: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, kind.as_pointer()), [index])

        sums = [cgutils.alloca_once_value(builder, _SUMS(None)) for _ in range(BATCH)]
        with cgutils.for_range(builder, _INT(HALF // 2)) as loop:
            weights = builder.sext(builder.load(item(block, _PAIRS, loop.index), align=2), _TERMS)
            for row, total in enumerate(sums):
                at = builder.add(_INT(row * HALF // 2), loop.index)
                pair = builder.load(item(rows, _INT, at), align=2)
                first = builder.insert_element(_SUMS(None), pair, _INT(0))
                copies = builder.bitcast(builder.shuffle_vector(first, first, _SUMS(None)), _PAIRS)
                terms = builder.mul(builder.sext(copies, _TERMS), weights)
                even, odd = (
                    builder.shuffle_vector(terms, terms, _SUMS([*range(i, 2 * BLOCK, 2)]))
                    for i in range(2)
                )
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        for row, total in enumerate(sums):
            builder.store(builder.load(total), item(out, _SUMS, _INT(row)), align=4)

    return types.void(rows, block, out), generate


@kernel
def best_matches(
    values: np.ndarray, levels: np.ndarray, places: np.ndarray, blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each template's highest product and the index of its place, as (2 facings, templates)."""
    unpacked = _unpack(values, levels)
    patches = np.zeros((2, BATCH, HALF), np.int16)
    even, odd = np.empty((BATCH, BLOCK), np.int32), np.empty((BATCH, BLOCK), np.int32)
    best = np.full((2, len(blocks) * BLOCK), -(2**31), np.int32)
    where = np.zeros((2, len(blocks) * BLOCK), np.int32)
    for start in range(0, len(places), BATCH):
        filled = min(BATCH, len(places) - start)
        for p in range(filled):
            _cut(unpacked, places[start + p], patches[0, p], patches[1, p])
        for block in range(len(blocks)):
            _multiply(patches[0], blocks[block, 0], even)
            _multiply(patches[1], blocks[block, 1], odd)
            for facing in range(2):
                highest, at = best[facing, block * BLOCK :], where[facing, block * BLOCK :]
                for p in range(filled):
                    for t in range(BLOCK):
                        score = np.int32(even[p, t] + (1 - 2 * facing) * odd[p, t])
                        at[t] = start + p if score > highest[t] else at[t]
                        highest[t] = max(highest[t], score)
    return best, where
