"""Terrain fractions and the finite supports that stand for them, on numpy alone."""
