# One CUDA GPU: the default where there is one, but this config stops if there is none.
# Training is in bfloat16 where the GPU has it, and scoring in float32, unless trainer.precision says otherwise.
trainer:
  accelerator: cuda
  devices: 1
