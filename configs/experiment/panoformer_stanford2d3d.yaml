# PanoFormer's recipe on Stanford2D3D. Its authors start from weights of their own, and blank the input wherever truth
# is missing; this starts from scratch and blanks nothing.
extends: [../model/panoformer.yaml, ../data/stanford2d3d.yaml]
data:
  batch_size: 2
  effective_batch_size: 2
  augmentation: {yaw: any, flip: true, color: 0.2}
trainer:
  max_epochs: 200
