"""Reading, searching, locking and replacing files. Nothing here knows what the files mean."""
