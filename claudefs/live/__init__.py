"""Following files as they change: `tail --follow`, `watch` and `wait`."""
