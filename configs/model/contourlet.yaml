# The Neural Contourlet Network as its authors released it, with the paper's optimiser.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.ContourletNet
      init_args:
        encoder: resnet50.a1_in1k
        mask: peak
        fusion: attention
    loss:
      class_path: depth360.networks.contourlet.ContourletLoss
    lr: 1.0e-4
    schedule: constant
