"""Getting back the files that sessions changed, from backups and from transcripts."""
