"""From a scripted run of the client to fixtures: play, collect, scrub, normalise, compare."""
