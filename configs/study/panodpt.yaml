# PanoDPT's switches, one at a time.
base:
  extends: ../panodpt_small.yaml
seeds: [0, 1, 2]
rows:
  recipe: {}
  contourlet cue: {model.network.contourlet_cue: true}
  no 8-Grad: {model.loss.gradient_weight: 0}
  no circular encoder: {model.network.circular_encoder: false}
  no context blocks: {model.network.context_blocks: 0}
  Adam: {model: {optimizer: adam, lr: 1.0e-3}}
  last 3 blocks trained: {model: {freeze_encoder: false, network.trained_blocks: 3}}
