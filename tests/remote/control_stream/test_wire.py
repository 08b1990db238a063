import importlib.resources

import pytest
from google.protobuf import descriptor_pb2, text_format
from grpc_tools import protoc

from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.control_stream import wire
from tests.programs import ROOT

UP, DOWN = pb.ClientMessage, pb.ServerMessage


@pytest.mark.parametrize(
    ("envelope", "content", "encoded"),
    [
        (DOWN, 'ping {nonce: "n1"}', "12040a026e31"),
        (UP, 'pong {nonce: "n1"}', "1a040a026e31"),
        (UP, "printers {}", "2200"),
        (
            UP,
            'hello {client_id: "c1" version: "1" hostname: "h" printers {id: "p" name: "p"'
            ' state: "Idle" accepting_jobs: true active_jobs: 2 reasons: "none"}}',
            "0a220a0263311201311a016822160a01701201702a0449646c65300140025a046e6f6e65",
        ),
        (
            DOWN,
            'print {request_id: "r1" pdf_data: "%PDF-"'
            ' params {copies: 2 duplex: "long_edge" printer: "p"}}',
            "0a1d0a0272311205255044462d1a10080212096c6f6e675f65646765420170",
        ),
        (
            UP,
            'result {request_id: "r1" ok: true printer: "p" retries_used: 1}',
            "120b0a02723110011a01702801",
        ),
    ],
)
def test_byte_vectors(envelope, content, encoded):
    message = text_format.Parse(content, envelope())
    assert message.SerializeToString().hex() == encoded
    assert envelope.FromString(bytes.fromhex(encoded)) == message


def test_the_generated_code_is_current(tmp_path):
    source = ROOT / "printproxy/remote/control_stream/control.proto"
    assert protoc.main(["protoc", f"-I{ROOT}", f"-o{tmp_path}/set", str(source)]) == 0
    (fresh,) = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    stub = importlib.resources.files(pb.__package__).joinpath("control_pb2.pyi").read_text()
    for message in fresh.message_type:
        for field in message.field:
            field.ClearField("json_name")  # which generated modules leave out
            assert f"{field.name.upper()}_FIELD_NUMBER" in stub
    assert descriptor_pb2.FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb) == fresh


def test_the_method_is_the_one_in_the_proto():
    method = pb.DESCRIPTOR.services_by_name["Control"].methods[0]
    assert method.full_name == f"{wire.SERVICE}.{wire.METHOD}" == "control.v1.Control.ControlStream"
