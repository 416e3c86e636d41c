# What each step towards real photos gives PanoDPT. Every row is tested on the most realistic rooms; to see how it
# transfers, also test its checkpoints on real pairs.
base:
  extends: ../experiment/panodpt_rooms_cpu.yaml
  data: {train_size: 1200, batch_size: 8, augmentation: {tilt: 0, noise: 0, blank_poles: 0}}
  trainer.max_epochs: 4
seeds: [0, 1]
rows:
  plain: {data.realism: []}
  + architecture: {data.realism: [architecture, tripod]}
  + furniture: {data.realism: [architecture, tripod, furniture]}
  + textures: {data.realism: [architecture, tripod, furniture, textures]}
  + light: {}
  + camera faults: {data.augmentation: {tilt: 4, noise: 0.7, blank_poles: 0.25}}
tests:
  realistic: {data.realism: [architecture, furniture, textures, light, tripod], data.supersample: false}
