"""Pictures of predictions, of what happens inside the networks, and of training."""
