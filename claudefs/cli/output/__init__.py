"""Records into what a terminal, a pipe or jq wants. Nothing here reads the root."""
