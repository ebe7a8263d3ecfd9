"""Print MediaPipe Pose's CPU seconds for each of a video's frames at the times read from stdin.

benchmark.py runs this in an environment of its own, made with `pip install mediapipe==0.10.14`.
"""

import json
import sys
import time

import cv2
import mediapipe


def main(video: str, moments: list[float]) -> None:
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    spent, analysed = 0.0, 0
    with mediapipe.solutions.pose.Pose() as pose:
        while analysed < len(moments) and capture.grab():
            if capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 > moments[analysed] - 1e-3:
                image = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
                began = time.process_time()
                pose.process(image)
                spent += time.process_time() - began
                analysed += 1
    print(spent / analysed)


if __name__ == "__main__":
    main(sys.argv[1], json.load(sys.stdin))
