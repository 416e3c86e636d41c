# Every visible GPU of one machine, with BatchNorm synchronised across them. --trainer.devices takes fewer.
trainer:
  accelerator: cuda
  devices: -1
  strategy: ddp
