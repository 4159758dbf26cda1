"""Packing, the step, the optimiser, checkpoints and the loop."""
