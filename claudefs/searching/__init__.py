"""Searching transcripts."""
