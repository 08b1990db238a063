"""Black and white pictures, kept packed as printers receive them."""

import struct
from dataclasses import dataclass, replace
from typing import Self

from PIL import Image

_HEADER = struct.Struct(">II?")


@dataclass(frozen=True, slots=True)
class Bitmap:
    """A set bit is ink. Rows, or columns if `by_column`, are padded to whole bytes."""

    columns: int
    rows: int
    data: bytes
    by_column: bool = False
    x_scale: int = 1
    y_scale: int = 1

    def __post_init__(self) -> None:
        if not self.columns or not self.rows:
            raise ValueError("the picture is empty")
        if len(self.data) < self.size(self.columns, self.rows, self.by_column):
            raise ValueError("the picture's data is too short")

    @staticmethod
    def size(columns: int, rows: int, by_column: bool = False) -> int:
        return columns * ((rows + 7) // 8) if by_column else rows * ((columns + 7) // 8)

    @classmethod
    def of(cls, ink: Image.Image) -> Self:
        return cls(ink.width, ink.height, ink.tobytes())

    @property
    def width(self) -> int:
        return self.columns * self.x_scale

    @property
    def height(self) -> int:
        return self.rows * self.y_scale

    def scaled(self, x_scale: int, y_scale: int) -> Self:
        return replace(self, x_scale=x_scale, y_scale=y_scale)

    def ink(self) -> Image.Image:
        """A mode "1" image at its printed size, set where there is ink."""
        if self.by_column:
            turned = Image.frombytes("1", (self.rows, self.columns), self.data)
            image = turned.transpose(Image.Transpose.TRANSPOSE)
        else:
            image = Image.frombytes("1", (self.columns, self.rows), self.data)
        return image.resize((self.width, self.height), Image.Resampling.NEAREST)

    def pack(self) -> bytes:
        return _HEADER.pack(self.columns, self.rows, self.by_column) + self.data

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        columns, rows, by_column = _HEADER.unpack_from(packed)
        return cls(columns, rows, packed[_HEADER.size :], by_column)
