from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ClientMessage(_message.Message):
    __slots__ = ("hello", "result", "pong", "printers")
    HELLO_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    PONG_FIELD_NUMBER: _ClassVar[int]
    PRINTERS_FIELD_NUMBER: _ClassVar[int]
    hello: Hello
    result: PrintResult
    pong: Pong
    printers: PrinterUpdate
    def __init__(self, hello: _Optional[_Union[Hello, _Mapping]] = ..., result: _Optional[_Union[PrintResult, _Mapping]] = ..., pong: _Optional[_Union[Pong, _Mapping]] = ..., printers: _Optional[_Union[PrinterUpdate, _Mapping]] = ...) -> None: ...

class ServerMessage(_message.Message):
    __slots__ = ("print", "ping")
    PRINT_FIELD_NUMBER: _ClassVar[int]
    PING_FIELD_NUMBER: _ClassVar[int]
    print: PrintInstruction
    ping: Ping
    def __init__(self, print: _Optional[_Union[PrintInstruction, _Mapping]] = ..., ping: _Optional[_Union[Ping, _Mapping]] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("client_id", "version", "hostname", "printers")
    CLIENT_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    HOSTNAME_FIELD_NUMBER: _ClassVar[int]
    PRINTERS_FIELD_NUMBER: _ClassVar[int]
    client_id: str
    version: str
    hostname: str
    printers: _containers.RepeatedCompositeFieldContainer[PrinterInfo]
    def __init__(self, client_id: _Optional[str] = ..., version: _Optional[str] = ..., hostname: _Optional[str] = ..., printers: _Optional[_Iterable[_Union[PrinterInfo, _Mapping]]] = ...) -> None: ...

class Ping(_message.Message):
    __slots__ = ("nonce",)
    NONCE_FIELD_NUMBER: _ClassVar[int]
    nonce: str
    def __init__(self, nonce: _Optional[str] = ...) -> None: ...

class Pong(_message.Message):
    __slots__ = ("nonce",)
    NONCE_FIELD_NUMBER: _ClassVar[int]
    nonce: str
    def __init__(self, nonce: _Optional[str] = ...) -> None: ...

class PrintInstruction(_message.Message):
    __slots__ = ("request_id", "pdf_data", "params")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    PDF_DATA_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    pdf_data: bytes
    params: PrintParams
    def __init__(self, request_id: _Optional[str] = ..., pdf_data: _Optional[bytes] = ..., params: _Optional[_Union[PrintParams, _Mapping]] = ...) -> None: ...

class PrintParams(_message.Message):
    __slots__ = ("copies", "duplex", "color", "media", "quality", "orientation", "job_name", "printer")
    COPIES_FIELD_NUMBER: _ClassVar[int]
    DUPLEX_FIELD_NUMBER: _ClassVar[int]
    COLOR_FIELD_NUMBER: _ClassVar[int]
    MEDIA_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    ORIENTATION_FIELD_NUMBER: _ClassVar[int]
    JOB_NAME_FIELD_NUMBER: _ClassVar[int]
    PRINTER_FIELD_NUMBER: _ClassVar[int]
    copies: int
    duplex: str
    color: str
    media: str
    quality: str
    orientation: str
    job_name: str
    printer: str
    def __init__(self, copies: _Optional[int] = ..., duplex: _Optional[str] = ..., color: _Optional[str] = ..., media: _Optional[str] = ..., quality: _Optional[str] = ..., orientation: _Optional[str] = ..., job_name: _Optional[str] = ..., printer: _Optional[str] = ...) -> None: ...

class PrintResult(_message.Message):
    __slots__ = ("request_id", "ok", "printer", "message", "retries_used")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    OK_FIELD_NUMBER: _ClassVar[int]
    PRINTER_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    RETRIES_USED_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    ok: bool
    printer: str
    message: str
    retries_used: int
    def __init__(self, request_id: _Optional[str] = ..., ok: _Optional[bool] = ..., printer: _Optional[str] = ..., message: _Optional[str] = ..., retries_used: _Optional[int] = ...) -> None: ...

class PrinterUpdate(_message.Message):
    __slots__ = ("printers",)
    PRINTERS_FIELD_NUMBER: _ClassVar[int]
    printers: _containers.RepeatedCompositeFieldContainer[PrinterInfo]
    def __init__(self, printers: _Optional[_Iterable[_Union[PrinterInfo, _Mapping]]] = ...) -> None: ...

class PrinterInfo(_message.Message):
    __slots__ = ("id", "name", "host", "uri", "state", "accepting_jobs", "color_supported", "active_jobs", "ppm", "ppm_color", "reasons")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    URI_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ACCEPTING_JOBS_FIELD_NUMBER: _ClassVar[int]
    COLOR_SUPPORTED_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_JOBS_FIELD_NUMBER: _ClassVar[int]
    PPM_FIELD_NUMBER: _ClassVar[int]
    PPM_COLOR_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    host: str
    uri: str
    state: str
    accepting_jobs: bool
    color_supported: bool
    active_jobs: int
    ppm: int
    ppm_color: int
    reasons: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., host: _Optional[str] = ..., uri: _Optional[str] = ..., state: _Optional[str] = ..., accepting_jobs: _Optional[bool] = ..., color_supported: _Optional[bool] = ..., active_jobs: _Optional[int] = ..., ppm: _Optional[int] = ..., ppm_color: _Optional[int] = ..., reasons: _Optional[_Iterable[str]] = ...) -> None: ...
