# A model for your own indoor photos, from generated rooms alone: under 30 minutes on two CPU cores.
extends: [../model/panodpt.yaml, ../data/rooms_realistic.yaml]
model:
  network: {encoder_height: 196}
  freeze_encoder: true
  max_depth: 20
data:
  batch_size: 4
  train_size: 4000
  val_size: 40
  test_size: 100
trainer:
  max_epochs: 2
