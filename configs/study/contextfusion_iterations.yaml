# ContextFusion's Table 4: each encoder is trained once with two iterations, and tested with one to four.
# Give --data.root for Stanford2D3D, or try it on generated rooms with --config configs/small_rooms.yaml.
base:
  extends: ../experiment/contextfusion_stanford2d3d.yaml
  model.network.patch_size: ${div:${data.init_args.height},2} # 256 at the paper's height
seeds: [0, 1, 2]
rows:
  ResNet-18: {model.network.encoder: resnet18.a1_in1k}
  ResNet-34: {model.network.encoder: resnet34.a1_in1k}
tests:
  1 iteration: {model.network.iterations: 1}
  2 iterations: {}
  3 iterations: {model.network.iterations: 3}
  4 iterations: {model.network.iterations: 4}
