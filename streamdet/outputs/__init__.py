"""Where messages go: ZeroMQ, JSON lines, the terminal and a window."""
