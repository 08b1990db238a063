"""What passes between the daemon and a worker that renders a job.

Attached to a task are the job's bytes and the carry. Attached to a result are the new carry, and
then each output that was written.
"""

from pydantic import BaseModel, JsonValue

from renderers.options import RenderOptions


class RenderTask(BaseModel, frozen=True):
    sha256: str
    options: RenderOptions
    new_connection: bool
    after_restart: bool = False  # the device has lost its modes since the job before
    modes_hex: str = ""  # commands that come first, for a till that had lent the printer
    # Names of the Rendering's methods. With None, the job is only followed for its carry.
    outputs: tuple[str, ...] | None = None


class RenderResult(BaseModel, frozen=True):
    status: str = "complete"
    errors: list[str] = []
    prints: bool = True
    written: list[str] = []
    details: dict[str, JsonValue] = {}
