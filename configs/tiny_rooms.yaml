# Add this to a paper's study to run it on generated rooms in a quarter of an hour on two cores, with --jobs 2.
extends: small_rooms.yaml
model.network.pretrained: true
data: {height: 64, train_size: 1000, test_size: 100}
trainer: {max_epochs: 1, val_check_interval: 0.25}
evaluation: {protocols: [], figures_every: 0, panoramas: 0}
