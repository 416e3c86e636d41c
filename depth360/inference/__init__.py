"""From a checkpoint to depth on photos, point clouds and ONNX."""
