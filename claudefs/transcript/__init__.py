"""Transcripts: what their records look like and what they mean. No other package knows that."""
