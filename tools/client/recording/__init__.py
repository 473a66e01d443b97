"""Make fixtures from a scripted run of the client: record, scrub, normalise and compare."""
