"""Files, lines, locks and notifications. Nothing here knows what the files mean."""
