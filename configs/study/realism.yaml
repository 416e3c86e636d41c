# What each step towards real photos gives PanoDPT. Every row is tested on the most realistic rooms; to see how it
# transfers, also test its checkpoints on real pairs.
base:
  extends: ../panodpt_small.yaml
  data.augmentation: {tilt: 0, noise: 0, blank_poles: 0}
seeds: [0, 1, 2]
rows:
  plain: {data.realism: []}
  "+ architecture, tripod": {data.realism: [architecture, tripod]}
  + furniture: {data.realism: [architecture, tripod, furniture]}
  + textures: {data.realism: [architecture, tripod, furniture, textures]}
  + light: {}
  + camera faults: {data.augmentation: {tilt: 4, noise: 0.7, blank_poles: 0.25}}
tests:
  realistic: {data.realism: [architecture, furniture, textures, light, tripod]}
