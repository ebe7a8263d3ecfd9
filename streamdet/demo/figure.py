"""Drawing a person, seen from the front, with given arms."""

import cv2
import numpy as np

from streamdet.demo.motions import Arm, Pose

_SUBPIXEL = 4  # bits, so that slow movement is smooth
_CAMERA_DISTANCE = 1.6  # lengths are in the figure's heights, from between its shoulders
_UPPER_ARM, _FOREARM, _HAND = 0.17, 0.15, 0.07


class Figure:
    def __init__(self, rng: np.random.Generator, height: float) -> None:
        self._height = height
        self._shirt, self._trousers = rng.uniform(10, 230, 3), rng.uniform(15, 110, 3)
        self._skin = np.array([140, 170, 225]) * rng.uniform(0.35, 1.05)
        self._hair = np.array([25, 35, 50]) * rng.uniform(0.4, 2.5)
        self._shoulder = rng.uniform(0.09, 0.115)
        self._forearm = self._skin if rng.random() < 0.5 else 0.85 * self._shirt

    def draw(self, image: np.ndarray, neck: np.ndarray, pose: Pose) -> None:
        def limb(a: np.ndarray, b: np.ndarray, width: float, colour: np.ndarray) -> None:
            ends = [(neck + self._height * end) * 2**_SUBPIXEL for end in (a, b)]
            start, end = (end.round().astype(int).tolist() for end in ends)
            for grow, shade in ((2, 0.6), (0, 1)):
                pixels, paint = round(width * self._height) + grow, (shade * colour).tolist()
                cv2.line(image, start, end, paint, pixels, cv2.LINE_AA, _SUBPIXEL)

        def upright(x: float, top: float, bottom: float, width: float, colour: np.ndarray) -> None:
            limb(np.array([x, top]), np.array([x, bottom]), width, colour)

        for side in (-1, 1):
            upright(0.048 * side, 0.33, 0.78, 0.088, self._trousers)
        upright(0, -0.04, 0.02, 0.05, 0.9 * self._skin)
        upright(0, 0.085, 0.26, 1.9 * self._shoulder, self._shirt)
        collar = np.array([self._shoulder - 0.01, 0.035])
        limb(collar * (-1, 1), collar, 0.07, self._shirt)
        upright(0, -0.125, -0.11, 0.1, self._hair)
        upright(0, -0.1, -0.07, 0.086, self._skin)
        for side, arm in zip((-1, 1), pose, strict=True):
            upright(0.02 * side, -0.095, -0.095, 0.008, self._hair)
            shoulder, elbow, wrist, tip = self._joints(arm) * (side, 1)
            limb(shoulder, elbow, 0.056, 0.92 * self._shirt)
            limb(elbow, wrist, 0.044, self._forearm)
            limb((2 * wrist + tip) / 3, tip, 0.048, self._skin)

    def _joints(self, arm: Arm) -> np.ndarray:
        """Shoulder, elbow, wrist and fingertip of the arm on the right, in perspective."""
        rise, turn = np.radians(arm).reshape(2, 2).T
        upper, fore = np.stack(
            [np.sin(rise) * np.cos(turn), np.cos(rise), np.sin(rise) * np.sin(turn)], 1
        )
        bones = [(self._shoulder, 0.035, 0), _UPPER_ARM * upper, _FOREARM * fore, _HAND * fore]
        joints = np.cumsum(np.array(bones), axis=0)
        return joints[:, :2] * _CAMERA_DISTANCE / (_CAMERA_DISTANCE - joints[:, 2:])
