# PanoDPT's switches, one at a time, at about half the length of its CPU recipe.
base:
  extends: ../experiment/panodpt_rooms_cpu.yaml
  data: {train_size: 2400, batch_size: 8}
  trainer.max_epochs: 2
seeds: [0, 1, 2]
rows:
  recipe: {}
  Adam: {model: {optimizer: adam, lr: 1.0e-3}}
  no context blocks: {model.network.context_blocks: 0}
  no image cue: {model.network.image_cue: false}
  contourlet cue: {model.network.contourlet_cue: true}
  no gradient loss: {model.loss.gradient_weight: 0}
  latitude weighted: {model.loss.latitude_weighted: true}
  no circular encoder: {model.network.circular_encoder: false}
  encoder at 280: {model.network.encoder_height: 280}
  last 3 blocks trained: {model: {freeze_encoder: false, network.trained_blocks: 3}}
  whole encoder trained: {model.freeze_encoder: false}
