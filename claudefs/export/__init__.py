"""A session as a document for people: `document` yields its parts, which a writer formats."""

from typing import Literal

Detail = Literal["conversation", "tools", "full"]
Format = Literal["markdown", "html"]
