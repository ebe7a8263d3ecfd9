"""A drawn figure in a drawn room, so that the demo needs no camera and no download."""
