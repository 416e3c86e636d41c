# The Neural Contourlet Network as its paper describes it: the mask of Algorithm 1, and ASPP in the fusion.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.ContourletNet
      init_args:
        encoder: resnet50.a1_in1k
        mask: paper
        fusion: aspp
    loss:
      class_path: depth360.networks.contourlet.ContourletLoss
    lr: 1.0e-4
    schedule: constant
