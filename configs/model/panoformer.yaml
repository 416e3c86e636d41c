# PanoFormer with its authors' optimiser.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.PanoFormer
      init_args:
        stochastic_depth: 0.1
    loss:
      class_path: depth360.networks.panoformer.PanoFormerLoss
    lr: 1.0e-4
    schedule: constant
