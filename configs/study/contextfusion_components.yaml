# ContextFusion's Table 2. The article does not say where confidence enters, so it has a row of its own.
# Give --data.root for Stanford2D3D, or try it on generated rooms with --config configs/small_rooms.yaml.
base:
  extends: ../experiment/contextfusion_stanford2d3d.yaml
  model.network.patch_size: ${div:${data.init_args.height},2} # 256 at the paper's height
seeds: [0, 1, 2]
rows:
  baseline:
    model.network: {embedding: none, transformer: false, confidence: false, iterations: 1}
  confidence:
    model.network: {embedding: none, transformer: false, iterations: 1}
  + embedding:
    model.network: {transformer: false, iterations: 1}
  + transformer:
    model.network.iterations: 1
  + second iteration: {}
