"""What the commands share: the parser, assembling a Trainer, and its processes."""
