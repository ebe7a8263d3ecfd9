"""Fitting the multi-class layer on scores from poselets and chains that never saw the example."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from streamdet.keyframes.chains import stack
from streamdet.keyframes.dp import scan
from streamdet.keyframes.layer import SCORE_FLOOR, Layer, probabilities
from streamdet.keyframes.learning import Learned, Track

NOT_YET = 0.4  # seconds before the first keyframe, earlier than which a frame is background
WEIGHT_RIDGE, BIAS_RIDGE = 1e-3, 1e-2


def calibrate(tracks: Sequence[Track], learned: Sequence[Learned]) -> Layer:
    by_fold = [stack(chains) for chains in zip(*(one.without_fold for one in learned), strict=True)]
    scores = [
        np.maximum(scan(by_fold[track.fold], track.activations, track.times).scores, SCORE_FLOOR)
        for track in tracks
    ]
    weights, bias = _fit_softmax(*_labelled_frames(tracks, learned, scores))
    margins = [
        [(at[0] - tracks[i].span[0], tracks[i].span[1] - at[-1]) for i, at in one.keyframes.items()]
        for one in learned
    ]
    lead, tail = np.array([np.median(each, axis=0) for each in margins]).T
    return Layer(weights, bias, _seen_thresholds(tracks, scores), lead.copy(), tail.copy())


def _labelled_frames(
    tracks: Sequence[Track], learned: Sequence[Learned], scores: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """A frame shows an action from its first keyframe until its chain has left the window."""
    frames, labels = [], []
    for i, track in enumerate(tracks):
        label = np.full(len(track.times), -1)
        sure = np.ones(len(track.times), bool)
        if track.action >= 0:
            chain, _, keyframes = learned[track.action]
            first, last = keyframes[i][[0, -1]]
            label[(track.times >= first) & (track.times <= last + chain.tau[0])] = track.action
            sure = (label >= 0) | (track.times < first - NOT_YET)
        frames.append(scores[i][sure])
        labels.append(label[sure])
    return np.concatenate(frames).astype(float), np.concatenate(labels)


def _fit_softmax(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regression with weights tied across actions, and background fixed at zero."""
    _, actions, keyframes = scores.shape
    truth = labels[:, None] == np.arange(actions)
    acting = labels >= 0
    # Most of a day is background, however little of it the examples hold.
    weight = np.where(acting, 1, max(1, acting.sum() / max(1, (~acting).sum()))) / acting.sum()
    ridge = np.array([WEIGHT_RIDGE] * keyframes + [0] + [BIAS_RIDGE] * actions)

    def loss(free: np.ndarray) -> tuple[float, np.ndarray]:
        odds = scores @ free[:keyframes] + free[keyframes] + free[keyframes + 1 :]
        surprise = np.logaddexp.reduce(odds, axis=1, initial=0.0) - (odds * truth).sum(1)
        error = (probabilities(odds) - truth) * weight[:, None]
        slope = np.concatenate([np.tensordot(error, scores), [error.sum()], error.sum(0)])
        return weight @ surprise + ridge @ free**2 / 2, slope + ridge * free

    # A better match may never count against its action.
    bounds = [(0, None)] * keyframes + [(None, None)] * (actions + 1)
    free = minimize(loss, np.zeros(len(ridge)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return free[:keyframes], free[keyframes] + free[keyframes + 1 :]


def _seen_thresholds(tracks: Sequence[Track], scores: Sequence[np.ndarray]) -> np.ndarray:
    """For each prefix, midway between its usual peak in its action and a high one elsewhere."""
    peaks = np.array([frames.max(0) for frames in scores])
    own = np.array([track.action for track in tracks])[:, None] == np.arange(peaks.shape[1])
    usual, high = np.median(peaks[own], axis=0), np.percentile(peaks[~own], 75, axis=0)
    return (usual + high).astype(float) / 2
