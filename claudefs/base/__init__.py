"""What every other package builds on: errors, text, times, JSON, paths, the root and the disk."""
