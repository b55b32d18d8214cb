"""ros2_control's two services, which have no wheel, carried over DDS by two standard types."""

import json
from types import SimpleNamespace

from rcl_interfaces.msg import Parameter
from rcl_interfaces.srv import ListParameters as ListControllers
from rcl_interfaces.srv import SetParametersAtomically as SwitchController


def _request_field(name):
    def read(request):
        return dict(json.loads(entry.name) for entry in request.parameters)[name]

    def write(request, value):
        request.parameters = [*request.parameters, Parameter(name=json.dumps([name, value]))]

    return property(read, write)


def _result_field(name):
    return property(
        lambda response: getattr(response.result, name),
        lambda response, value: setattr(response.result, name, value),
    )


def _read_controllers(response):
    return [SimpleNamespace(**json.loads(text)) for text in response.result.names]


def _write_controllers(response, controllers):
    response.result.names = [json.dumps(vars(controller)) for controller in controllers]


for _name in ("activate_controllers", "deactivate_controllers", "strictness"):
    setattr(SwitchController.Request, _name, _request_field(_name))
SwitchController.Request.BEST_EFFORT, SwitchController.Request.STRICT = 1, 2
SwitchController.Response.ok = _result_field("successful")
SwitchController.Response.message = _result_field("reason")
ListControllers.Response.controller = property(_read_controllers, _write_controllers)
