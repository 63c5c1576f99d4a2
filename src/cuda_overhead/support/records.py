"""A row of a document or of a database."""

from typing import Any

Record = dict[str, Any]
