"""The columns of each kind of record."""
