"""Reading many transcripts quickly: a cache of what was read, and worker processes."""
