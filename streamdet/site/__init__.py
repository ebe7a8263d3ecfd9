"""Running cameras: their settings, their threads, and where their messages are delivered."""
