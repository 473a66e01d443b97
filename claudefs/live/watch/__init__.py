"""`watch`: everything that happens under a root, as one stream of changes."""
