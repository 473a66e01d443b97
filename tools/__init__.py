"""Programs for developing claudefs. They are not part of the package."""
