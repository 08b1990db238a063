"""Documents on disk. One is durable before any job names it, and never held whole in memory."""

import asyncio
import hashlib
from collections.abc import AsyncIterable, Iterable
from dataclasses import dataclass
from pathlib import Path

from printproxy.remote.qqq.wire.conventions import new_id
from printproxy.system import disk


@dataclass(frozen=True)
class Document:
    name: str
    sha256: str
    length: int


class Documents:
    def __init__(self, folder: Path) -> None:
        disk.ensure_folder(folder)
        self._folder = folder

    def path(self, name: str) -> Path:
        return self._folder / name

    async def store(self, chunks: AsyncIterable[bytes]) -> Document:
        name, digest = new_id(), hashlib.sha256()
        try:
            with open(disk.open_to_write(self.path(name)), "wb") as file:
                async for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
                file.flush()
                await asyncio.to_thread(self._make_durable, file.fileno())
                return Document(name, digest.hexdigest(), file.tell())
        except BaseException:
            self.remove([name])
            raise

    def is_pdf(self, document: Document) -> bool:
        with disk.open_to_read(self.path(document.name)) as file:
            return file.read(5) == b"%PDF-"

    def names(self) -> set[str]:
        return {path.name for path in self._folder.iterdir()}

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            disk.remove(self.path(name))

    def _make_durable(self, fd: int) -> None:
        disk.flush(fd)
        disk.flush_folder(self._folder)
