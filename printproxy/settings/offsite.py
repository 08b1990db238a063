"""Keys for the off-site copy."""

from pydantic import BaseModel


class OffsiteKeys(BaseModel):
    pass
