# The three architectures on generated rooms, each pretrained and shown the same 1,000 panoramas once.
base:
  extends: [../model/contourlet.yaml, ../tiny_rooms.yaml]
seeds: [0, 1, 2]
rows:
  contourlet: {}
  ContextFusion:
    extends: ../model/contextfusion.yaml
    model: {network: {encoder: resnet18.a1_in1k, patch_size: 32}, lr: 5.0e-4, min_depth: 0.1, max_depth: 8}
  PanoDPT:
    extends: ../model/panodpt.yaml
    model: {network.encoder_height: 196, freeze_encoder: true}
