"""From frames to tracked regions of activity, each described by cells at several scales."""
