"""`tail --follow`: the events of sessions as they are written."""
