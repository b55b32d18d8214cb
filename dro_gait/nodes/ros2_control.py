"""Switches gaits on a ros2_control robot, where each gait is a controller."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node

from dro_gait.config.command import CommandSettings
from dro_gait.nodes.command import Caller, Link, why_refused
from dro_gait.nodes.interfaces import resolve
from dro_gait.serving.commander import Attempt


class ControllerManagerLink(Link):
    """Asks the controller manager which controllers run, and then makes a strict switch.

    No fixed request would do. A strict switch is refused if it starts a controller that runs, or
    stops one that does not. A best-effort switch skips a target that is not configured, still
    stops the others, and reports success.
    """

    def __init__(
        self, node: Node, settings: CommandSettings, on_answer: Callable[[], None]
    ) -> None:
        super().__init__(settings, on_answer)
        self.name, self._gaits = settings.command_controller_manager, settings.gaits
        self._list = resolve("controller_manager_msgs/ListControllers", "srv")
        self._switch = resolve("controller_manager_msgs/SwitchController", "srv")
        self._lister = Caller(node, self._list, f"{self.name}/list_controllers")
        self._switcher = Caller(node, self._switch, f"{self.name}/switch_controller")

    def _count_listeners(self) -> int:
        return self._lister.ready and self._switcher.ready

    def _send(self, attempt: Attempt) -> None:
        self._lister.call(self._list.Request(), partial(self._on_list, attempt))

    def _on_list(self, attempt: Attempt, response: Any) -> None:
        if attempt is not self.commander.pending:
            return
        states = {controller.name: controller.state for controller in response.controller}
        target, state = attempt.gait, states.get(attempt.gait, "not loaded")
        others = [gait for gait in self._gaits if gait != target and states.get(gait) == "active"]
        if state not in ("active", "inactive"):
            self._answer(attempt, f"the controller is {state}: load and configure it")
        elif state == "active" and not others:
            self._answer(attempt)
        else:
            request = self._switch.Request()
            request.activate_controllers = [target] if state == "inactive" else []
            request.deactivate_controllers, request.strictness = others, request.STRICT
            self._switcher.call(request, partial(self._on_switch, attempt))

    def _on_switch(self, attempt: Attempt, response: Any) -> None:
        if attempt is not self.commander.pending:
            # A later attempt may have read the controllers' states before this switch changed them.
            self.commander.start_over()
        self._answer(attempt, "" if response.ok else why_refused(response))
