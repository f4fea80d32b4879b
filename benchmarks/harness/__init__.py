"""What every benchmark script runs on: configuration, training, evaluation and their output."""
