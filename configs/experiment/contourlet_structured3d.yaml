# The contourlet paper's recipe on Structured3D. It states no augmentation.
extends: [../model/contourlet.yaml, ../data/structured3d.yaml]
data:
  batch_size: 4
  effective_batch_size: 4
  augmentation: {yaw: none, flip: false, color: 0}
trainer:
  max_epochs: 10
