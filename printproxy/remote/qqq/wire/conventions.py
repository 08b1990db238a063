"""What holds for every message: names, ids, times, paths and the meaning of a refusal."""

import json
import uuid
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from printproxy.system.errors import PrintProxyError

LEGACY_BASE = "/printing/v1"
CORE_BASE = "/qqq/v1"
EXTENSION_PREFIX = "/qbit/printing"
NATIVE_BASE = CORE_BASE + EXTENSION_PREFIX
SESSION_COOKIES = ("sessionUUID", "sessionId")
DEVICE_ID_HEADER = "X-QQQ-Device-Id"
DEVICE_TOKEN_HEADER = "X-QQQ-Device-Token"
LARGEST_INTEGER = 2**53 - 1


class RefusedError(PrintProxyError):
    """A host's refusal. The HTTP status decides what it means, on the socket too."""

    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    @property
    def denied(self) -> bool:
        return self.status in (401, 403)

    @property
    def final(self) -> bool:
        """The same request would only be refused again."""
        return self.status in (400, 404, 409, 410, 413)


class MalformedError(PrintProxyError):
    """Names the fields at fault and never their values, which may be secrets."""


def _real_time(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("there is no such time") from None
    return text


Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,128}$")]
Revision = Annotated[int, Field(ge=0, le=LARGEST_INTEGER)]
Name = Annotated[str, Field(min_length=1, max_length=1024)]
Label = Annotated[str, Field(max_length=512)]
Description = Annotated[str, Field(max_length=4096)]
AgentVersion = Annotated[str, Field(min_length=1, max_length=200)]
PollInterval = Annotated[int, Field(ge=1, le=300)]
Timestamp = Annotated[
    str,
    Field(max_length=40, pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$"),
    AfterValidator(_real_time),
]


class Wire(BaseModel):
    """A message whose reader ignores the fields that it does not know."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, frozen=True, strict=True, defer_build=True
    )

    @classmethod
    def parse(cls, source: str | bytes | dict[str, Any]) -> Self:
        try:
            text = json.dumps(source) if isinstance(source, dict) else source
            return cls.model_validate_json(text, by_alias=True, by_name=False)
        except ValidationError as invalid:
            faults = [
                f"{'.'.join(map(str, error['loc']))[:100] or 'message'}: {error['msg']}"
                for error in invalid.errors()[:3]
            ]
            raise MalformedError("; ".join(faults).replace("Value error, ", "")) from None

    def wire(self) -> dict[str, Any]:
        """An optional field without a value is left out; a required one is null."""
        body = self.model_dump(mode="json", by_alias=True, exclude_none=True)
        fields = type(self).model_fields
        return {to_camel(name): None for name in fields if fields[name].is_required()} | body

    def text(self) -> str:
        return json.dumps(self.wire(), ensure_ascii=False, separators=(",", ":"))


class Closed(Wire):
    """A message that is refused if it has a field too many."""

    model_config = ConfigDict(extra="forbid")


class Empty(Wire):
    pass


class Acknowledgment(Wire):
    accepted: bool


class Error(Wire):
    code: str
    message: str
    error: str | None = None  # the message again, where clients of the native base look for it


def new_id() -> str:
    return str(uuid.uuid4())
