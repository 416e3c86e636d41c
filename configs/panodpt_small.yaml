# PanoDPT's CPU recipe, cut to about a minute and a half on two cores: the base of its studies.
extends: experiment/panodpt_rooms_cpu.yaml
model.network.encoder_height: 140
data: {height: 128, train_size: 500, val_size: 20, test_size: 60}
evaluation: {protocols: [], figures_every: 0, panoramas: 0}
