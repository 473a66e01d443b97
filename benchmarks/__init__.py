"""Timing claudefs beside its peers. `make bench` runs it."""
