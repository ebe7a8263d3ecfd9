"""Frames with their times, from webcams, network cameras and files."""
