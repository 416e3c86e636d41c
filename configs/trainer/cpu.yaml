# One process on the CPU, even where there is a GPU. Raise devices to try DDP without GPUs.
trainer:
  accelerator: cpu
  devices: 1
