"""Rasterise a PDF for a receipt printer, in a process with bounded time and memory."""

import asyncio
import dataclasses
import json
import sys
from dataclasses import dataclass
from typing import Self

from printproxy.remote.jobs import JobRefusedError

MAX_SECONDS = 120
REFUSED = 3  # the worker's exit status when it has printed a reason


@dataclass(frozen=True)
class RasterRequest:
    source: str
    target: str
    dots: int
    dpi: float
    max_bytes: int
    cutter: bool = True
    enlarge: bool = True  # a page narrower than the paper
    landscape: bool = False

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))


async def rasterise(request: RasterRequest, timeout: float = MAX_SECONDS) -> None:
    """Write one copy to `request.target`, a cut after each page. Raises JobRefusedError."""
    try:
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "printproxy.remote.raster_worker"),
            json.dumps(dataclasses.asdict(request)),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
        )
    except OSError as error:
        raise JobRefusedError(f"cannot start the PDF rasteriser: {error}") from error
    try:
        async with asyncio.timeout(timeout):
            said, _ = await worker.communicate()
    except TimeoutError:
        raise JobRefusedError(f"cannot print the PDF: it takes over {timeout:g} s") from None
    finally:
        if worker.returncode is None:
            worker.kill()
            await worker.wait()
    if worker.returncode == REFUSED:
        raise JobRefusedError(f"cannot print the PDF: {said.decode().strip()}")
    if worker.returncode:
        raise JobRefusedError(f"the PDF rasteriser crashed with status {worker.returncode}")
