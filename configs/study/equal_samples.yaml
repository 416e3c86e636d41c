# The three architectures at full size on generated rooms, each pretrained and shown the same samples. It needs a GPU.
base:
  extends: ../data/rooms.yaml
  data: {batch_size: 8, train_size: 1600, val_size: 40, test_size: 100}
  trainer.max_epochs: 2
seeds: [0, 1, 2]
rows:
  contourlet:
    extends: ../model/contourlet.yaml
    model: {lr: 3.0e-4, schedule: cosine, warmup_steps: 40}
  ContextFusion:
    extends: ../model/contextfusion.yaml
    model: {network.patch_size: 128, lr: 3.0e-4, warmup_steps: 40}
  PanoDPT:
    extends: ../model/panodpt.yaml
  PanoDPT with Adam:
    extends: ../model/panodpt.yaml
    model: {optimizer: adam, lr: 1.0e-3}
