"""Turns camera images and point clouds into terrain fractions and context."""
