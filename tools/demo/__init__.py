"""`make demo`: a tour of claudefs on a replayed recording, and the README's picture of it."""
