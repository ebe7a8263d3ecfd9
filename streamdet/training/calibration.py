"""Fitting the multi-class layer on scores from poselets and chains that never saw the example."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from streamdet.keyframes.chains import Chains
from streamdet.keyframes.dp import scan
from streamdet.keyframes.layer import QUIET, SCORE_FLOOR, Layer, probabilities
from streamdet.keyframes.learning import Track

NOT_YET = 0.4  # seconds before its first keyframe, earlier than which an action has not begun
WEIGHT_RIDGE, BIAS_RIDGE = 1e-3, 1e-2
# Logits. None is below even odds, since no training set holds all that a camera will see.
THRESHOLDS = np.linspace(0, 1.5, 7)
LIKE_SHARE = 0.3  # of the way from other frames to keyframes, where new people are still alike
# Of a share of the background, against the same share of an action. Where background is scarce,
# one false alarm still costs no more than one miss.
FALSE_ALARM_COST = 14
AMPLE_BACKGROUND = 250  # examples; fewer cannot vouch for a low threshold

Keyframes = Sequence[dict[int, np.ndarray]]  # for each action, their times in each of its tracks


class Calibration(NamedTuple):
    layer: Layer
    loss: float  # out of fold


def calibrate(
    tracks: Sequence[Track], by_fold: Sequence[Chains], keyframes: Keyframes
) -> Calibration:
    scores = [
        np.maximum(scan(by_fold[track.fold], track.frames, track.times).scores, SCORE_FLOOR)
        for track in tracks
    ]
    heads = [
        _fit_softmax(*_labelled_frames(tracks, scores, keyframes, by_fold[0].tau, n))
        for n in range(by_fold[0].keyframes)
    ]
    weights, bias, losses = (np.stack(part, axis=-1) for part in zip(*heads, strict=True))
    peaks = np.array([logit(probabilities(s @ weights + bias)).max((0, 2)) for s in scores])
    likeness = [track.frames @ by_fold[track.fold].likeness().T for track in tracks]
    extents = np.array(
        [
            _extent(tracks, [frames[:, action] for frames in likeness], own)
            for action, own in enumerate(keyframes)
        ]
    ).T.copy()
    layer = Layer(weights, bias, _thresholds(tracks, peaks), *extents)
    return Calibration(layer, losses.mean())


def _labelled_frames(
    tracks: Sequence[Track],
    scores: Sequence[np.ndarray],
    keyframes: Keyframes,
    tau: np.ndarray,
    n: int,
) -> tuple[np.ndarray, np.ndarray]:
    """An action has reached keyframe n from that frame until its chain has left the window."""
    frames, labels = [], []
    for i, (action, _, times, *_) in enumerate(tracks):
        label, sure = np.full(len(times), -1), np.ones(len(times), bool)
        if action >= 0:
            placed = keyframes[action][i]
            label[(times >= placed[n]) & (times <= placed[-1] + tau[action])] = action
            sure = (label >= 0) | (times < placed[0] - NOT_YET)
        frames.append(scores[i][sure])
        labels.append(label[sure])
    return np.concatenate(frames).astype(float), np.concatenate(labels)


def _fit_softmax(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Logistic regression with weights tied across actions, and background fixed at zero."""
    _, actions, keyframes = scores.shape
    truth = labels[:, None] == np.arange(actions)
    acting = labels >= 0
    # Most of a day is background, however little of it the examples hold.
    weight = np.where(acting, 1, max(1, acting.sum() / max(1, (~acting).sum()))) / acting.sum()
    ridge = np.array([WEIGHT_RIDGE] * keyframes + [0] + [BIAS_RIDGE] * actions)
    flat = scores.reshape(-1, keyframes)

    def loss(free: np.ndarray) -> tuple[float, np.ndarray]:
        odds = (flat @ free[:keyframes]).reshape(-1, actions) + free[keyframes] + free[-actions:]
        powers = np.exp(np.minimum(odds, 500))
        total = 1 + powers.sum(1)
        surprise = np.log(total) - (odds * truth).sum(1)
        error = (powers / total[:, None] - truth) * weight[:, None]
        slope = np.concatenate([error.ravel() @ flat, [error.sum()], error.sum(0)])
        return weight @ surprise + ridge @ free**2 / 2, slope + ridge * free

    # A better match may never count against its action.
    bounds = [(0, None)] * keyframes + [(None, None)] * (actions + 1)
    found = minimize(loss, np.zeros(len(ridge)), jac=True, method="L-BFGS-B", bounds=bounds)
    free = found.x
    return free[:keyframes], free[keyframes] + free[-actions:], found.fun - ridge @ free**2 / 2


def _thresholds(tracks: Sequence[Track], peaks: np.ndarray) -> np.ndarray:
    """For each action, the one that errs least, by its highest logit in each track."""
    labels = np.array([track.action for track in tracks])
    # Softly, since new footage moves a peak by about a logit.
    raised = expit(peaks[..., None] - THRESHOLDS)
    own = labels[:, None] == np.arange(peaks.shape[1])
    missed = ((1 - raised) * own[..., None]).sum(0)
    background = max(1, int(np.sum(labels < 0)))
    costs = np.minimum(FALSE_ALARM_COST * own.sum(0) / background, 1)
    best = THRESHOLDS[(missed + costs[:, None] * raised[labels < 0].sum(0)).argmin(1)]
    return best.clip(np.log(AMPLE_BACKGROUND / background), THRESHOLDS[-1])


def _extent(
    tracks: Sequence[Track], likeness: Sequence[np.ndarray], keyframes: dict[int, np.ndarray]
) -> tuple[float, float, float, float]:
    """The likeness above which a frame is part of one action, and its lead, tail and length."""
    at_keyframes = [likeness[i][tracks[i].times.searchsorted(at)] for i, at in keyframes.items()]
    elsewhere = np.concatenate([frames for i, frames in enumerate(likeness) if i not in keyframes])
    unlike, like = np.percentile(elsewhere, 95), np.percentile(at_keyframes, 25)
    above = float(unlike + LIKE_SHARE * (like - unlike))
    margins = []
    for i, placed in keyframes.items():
        times, (start, end) = tracks[i].times, tracks[i].span
        alike = times[(likeness[i] > above) | ((times >= placed[0]) & (times <= placed[-1]))]
        runs = np.split(alike, np.flatnonzero(np.diff(alike) > QUIET) + 1)
        run = next(run for run in runs if run[-1] >= placed[0])
        margins.append((run[0] - start, end - run[-1], end - start))
    lead, tail, length = np.median(margins, axis=0)
    return above, lead, tail, length
