# Two rows × two seeds on generated rooms: about two minutes on two CPU cores. It shows the workflow, not a finding.
base:
  extends: ../quickstart.yaml
  data: {train_size: 160, val_size: 16, test_size: 40}
  trainer.max_epochs: 2
  evaluation.figures_every: 0
seeds: [0, 1]
rows:
  encoder-decoder:
    model.network: {ssfm: false, mhsa: false, cgm: false, mask: none, fusion: none}
  full: {}
