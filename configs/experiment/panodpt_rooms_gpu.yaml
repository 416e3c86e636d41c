# A sharper model for your own indoor photos, from generated rooms alone, with the encoder trained too.
extends: [../model/panodpt.yaml, ../data/rooms_realistic.yaml]
model:
  max_depth: 20
data:
  batch_size: 16
  train_size: 8000
  val_size: 100
  test_size: 100
trainer:
  max_epochs: 5
