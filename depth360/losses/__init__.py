"""Training losses. Nothing under the invalid mask reaches a loss or a gradient."""
