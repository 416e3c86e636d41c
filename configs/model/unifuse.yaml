# UniFuse with its authors' optimiser. For their baseline, Equi, set cube to false.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.UniFuse
      init_args:
        encoder: resnet18.tv_in1k
        cube: true
    loss:
      class_path: depth360.networks.unifuse.UniFuseLoss
    lr: 1.0e-4
    schedule: constant
