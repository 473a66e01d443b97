"""Transcripts: the only code that knows the shape of their records."""
