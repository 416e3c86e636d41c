# HoHoNet with its authors' optimiser.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.HoHoNet
      init_args:
        encoder: resnet50.tv_in1k
        height: ${data.init_args.height} # its weights fit one height
    loss:
      class_path: depth360.networks.hohonet.HoHoNetLoss
    lr: 1.0e-4
    schedule: polynomial
    final_lr_fraction: 0
