"""What happens to a camera's 480×360 picture when nobody does anything."""

import cv2
import numpy as np


def clutter(seed):
    rng = np.random.default_rng(seed)
    coarse = rng.integers(30, 200, (24, 32, 3), np.uint8)
    return cv2.blur(cv2.resize(coarse, (480, 360), interpolation=cv2.INTER_NEAREST), (3, 3))


def shaken(image, time):
    turn = cv2.getRotationMatrix2D((240, 180), 0.5 * np.sin(23 * time), 1)
    turn[:, 2] += 5 * np.sin(31 * time), 4 * np.cos(17 * time)
    return cv2.warpAffine(image, turn, (480, 360), borderMode=cv2.BORDER_REFLECT)


def with_clock(image, time):
    text = f"2030-01-01 12:00:{int(time):02}"
    return cv2.putText(image.copy(), text, (10, 50), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (255,) * 3, 3)


def with_lamp(image, time):
    return cv2.add(
        image, cv2.circle(0 * image, (99, 99), 150, (50 * int(time > 1),) * 3, cv2.FILLED)
    )


def noisy(image, time):
    noise = np.random.default_rng(round(100 * time)).normal(0, 8, image.shape)
    return (image + noise).clip(0, 255).astype(np.uint8)


def compressed(image, time):
    _, coded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 10 + 40 * (int(time) % 2)])
    return cv2.imdecode(coded, cv2.IMREAD_COLOR)


DISTURBANCES = {
    "exposure": lambda image, time: cv2.convertScaleAbs(
        image, alpha=np.interp(time, (1, 2), (0.6, 1))
    ),
    "lamp": with_lamp,
    "noise": noisy,
    "compression": compressed,
    "shake": shaken,
    "cut": lambda image, time: image if time < 1 else clutter(1),
    "clock": with_clock,
}
