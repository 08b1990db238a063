"""The gRPC stream `control.v1.Control/ControlStream`: its agent and its controller."""
