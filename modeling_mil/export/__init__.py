"""A checkpoint to a folder that ONNX Runtime scores with."""
