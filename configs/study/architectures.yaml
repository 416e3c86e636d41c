# Every architecture on one dataset, with the same panoramas, augmentation, batch, epochs, depth range and seeds. Each
# keeps its own encoder, loss and optimiser. Give --data.root for Stanford2D3D, or another dataset with --config.
base:
  extends: ../data/stanford2d3d.yaml
  data:
    batch_size: 2 # what fits on one device; gradients are accumulated up to the effective batch
    effective_batch_size: 8
    augmentation: {yaw: any, flip: true, color: 0.2}
  trainer:
    max_epochs: 60
seeds: [0, 1, 2]
baseline: UniFuse
rows:
  row prior:
    extends: ../model/row_prior.yaml
  Equi:
    extends: ../model/unifuse.yaml
    model.network.cube: false
  UniFuse:
    extends: ../model/unifuse.yaml
  HoHoNet:
    extends: ../model/hohonet.yaml
  PanoFormer:
    extends: ../model/panoformer.yaml
  contourlet:
    extends: ../model/contourlet.yaml
  ContextFusion:
    extends: ../model/contextfusion.yaml
    model.network.patch_size: ${div:${data.init_args.height},2}
  PanoDPT:
    extends: ../model/panodpt.yaml
