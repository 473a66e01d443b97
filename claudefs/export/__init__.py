"""A session as a document for people: `document` yields its parts, and a writer sets them."""
