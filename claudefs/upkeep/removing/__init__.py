"""`sessions rm`: which sessions are meant, what is theirs, and taking it away."""
