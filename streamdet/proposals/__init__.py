"""Temporal proposals: the stretches of a video that look like some action, named or not."""
