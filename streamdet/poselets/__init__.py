"""Poselets: detectors of partial poses, how they are found, learned and scored."""
