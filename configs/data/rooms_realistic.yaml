# Generated rooms with everything that helps a model transfer to photos.
extends: rooms.yaml
data:
  realism: [architecture, furniture, textures, light, tripod]
  supersample: false
  augmentation: {color: 0.3, tilt: 4, noise: 0.7, blank_poles: 0.25}
