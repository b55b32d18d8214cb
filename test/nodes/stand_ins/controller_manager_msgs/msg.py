from types import SimpleNamespace as ControllerState

__all__ = ["ControllerState"]
