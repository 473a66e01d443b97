"""Task lists: reading them, rebuilding them from transcripts, and editing them."""
