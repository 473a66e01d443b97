"""Keeping copies in a directory that is itself a root."""
