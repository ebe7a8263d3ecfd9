"""Where messages go: ZeroMQ, JSON lines, the terminal, snapshots, MQTT and metrics."""
