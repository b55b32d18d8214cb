"""Moves a policy's ambiguity sets to where finished segments show the outcomes to be."""

from dro_gait.serving.adaptation.policy import AdaptivePolicy, Assessment

__all__ = ["AdaptivePolicy", "Assessment"]
