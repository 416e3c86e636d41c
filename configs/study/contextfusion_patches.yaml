# ContextFusion's Table 3, after the default layout. Small patches are 128 pixels at the paper's height.
# Give --data.root for Stanford2D3D, or try it on generated rooms with --config configs/small_rooms.yaml.
base:
  extends: ../experiment/contextfusion_stanford2d3d.yaml
  model.network.patch_size: ${div:${data.init_args.height},2} # 256 at the paper's height
seeds: [0, 1, 2]
rows:
  18 at 80°: {}
  9 at 130°:
    model.network: {patches: 9, fov: 130}
  10 small at 90°:
    model.network: {patches: 10, fov: 90, patch_size: "${div:${data.init_args.height},4}"}
  10 at 90°:
    model.network: {patches: 10, fov: 90}
  33 at 70°:
    model.network: {patches: 33, fov: 70}
  56 small at 60°:
    model.network: {patches: 56, fov: 60, patch_size: "${div:${data.init_args.height},4}"}
