"""A session as a document for people: `document` yields its parts, which a writer formats."""
