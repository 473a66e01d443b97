"""Looking after a root: `doctor`, `archive` and `projects move`."""
