# One GPU for each task of an srun step, on any number of nodes; the counts are read from the step.
# docs/clusters.md has the batch script.
extends: ddp.yaml
trainer:
  enable_progress_bar: false
