"""Keys for the console, alerts and webhooks."""

from pydantic import BaseModel


class ConsoleKeys(BaseModel):
    pass
