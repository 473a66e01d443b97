"""Sessions: which files they have, how they are named, and what a listing says of them."""
