"""Searching transcripts: `grep` for exact text, and `search` for words."""
