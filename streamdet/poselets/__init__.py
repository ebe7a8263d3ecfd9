"""Poselets: small templates of edges and motion, how they are found and how they score."""
