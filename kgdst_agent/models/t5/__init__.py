"""A fine-tuned T5 on ONNX Runtime."""
