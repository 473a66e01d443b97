"""What happens on a Tab. The shells' scripts only ask `claudefs __complete`."""
