# The three architectures on generated rooms, each trained for the same time by the clock: half an hour on two cores.
# Run it with one job at a time on an idle machine. The time includes validation and, for PanoDPT, encoding.
base:
  data:
    class_path: depth360.datamodules.RoomsDataModule
    init_args: {height: 128, batch_size: 4, train_size: 2000, val_size: 20, test_size: 100}
  trainer:
    max_epochs: 1000
    max_time: "00:00:02:30"
    val_check_interval: "00:00:00:32"
  evaluation.figures_every: 0
seeds: [0, 1, 2]
rows:
  contourlet:
    extends: ../model/contourlet.yaml
    model: {network.encoder: resnet18.a1_in1k, lr: 5.0e-4, schedule: cosine_in_time}
  ContextFusion:
    extends: ../model/contextfusion.yaml
    model.network: {encoder: resnet18.a1_in1k, patch_size: 64, transformer_blocks: 2}
    model: {lr: 5.0e-4, schedule: cosine_in_time}
  PanoDPT:
    extends: ../model/panodpt.yaml
    model: {network.encoder_height: 140, freeze_encoder: true, schedule: cosine_in_time}
