# HoHoNet with its authors' optimiser. Its height must equal data.height.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.HoHoNet
      init_args:
        encoder: resnet50.tv_in1k
        height: 512
    loss:
      class_path: depth360.networks.hohonet.HoHoNetLoss
    lr: 1.0e-4
    schedule: polynomial
    final_lr_fraction: 0
