"""Benchmarks of claudefs beside its peers. `make bench` runs them."""
