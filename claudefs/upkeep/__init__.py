"""Looking after a root: `doctor`, `archive`, `projects move`, `sessions rename` and `rm`."""
