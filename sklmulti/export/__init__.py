"""Export a fitted model, to run it without Python."""

from ._onnx import to_onnx

__all__ = ["to_onnx"]
