"""What the tests share: building roots, running claudefs, and making things fail."""
