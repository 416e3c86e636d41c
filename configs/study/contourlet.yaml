# The contourlet paper's ablation, rows a to h, and two more of its models. As there, it trains on 3D60's Stanford2D3D
# renders without pretraining. The paper gives no length for it; this is its Stanford2D3D one.
# Give --data.root and 3D60's lists, or try it on generated rooms with --config configs/small_rooms.yaml.
base:
  extends: [../model/contourlet.yaml, ../data/3d60.yaml]
  model.network.pretrained: false
  data:
    subset: stanford2d3d
    batch_size: 4
    effective_batch_size: 4
    augmentation: {yaw: none, flip: false, color: 0}
  trainer.max_epochs: 120
seeds: [0, 1, 2]
baseline: a encoder-decoder
rows:
  a encoder-decoder:
    model.network: {ssfm: false, mhsa: false, cgm: false, mask: none, fusion: none}
    model.loss.gradient_directions: 2
  b + SSFM:
    model.network: {mhsa: false, cgm: false, mask: none, fusion: none}
    model.loss.gradient_directions: 2
  c + CGM:
    model.network: {mask: visu, fusion: none}
    model.loss.gradient_directions: 2
  d Haar:
    model.network: {transform: haar, mhsa: false, mask: visu, fusion: none}
    model.loss.gradient_directions: 2
  e + attention fusion:
    model.network.mask: visu
    model.loss.gradient_directions: 2
  f + peak mask:
    model.loss.gradient_directions: 2
  g + 8-Grad: {}
  h Haar on cube faces:
    model.network: {transform: haar, cue: cube, mhsa: false, mask: visu, fusion: none}
    model.loss.gradient_directions: 2
  paper mask and ASPP:
    model.network: {mask: paper, fusion: aspp}
  Spherical-ResNet:
    model.network: {spherical_encoder: true, ssfm: false, mhsa: false, cgm: false, mask: none, fusion: none}
    model.loss.gradient_directions: 2
