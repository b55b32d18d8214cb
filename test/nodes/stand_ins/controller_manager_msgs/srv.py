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


def _controllers(response):
    pairs = zip(response.result.names, response.result.prefixes, strict=True)
    return [SimpleNamespace(name=name, state=state) for name, state in pairs]


for _name in ("activate_controllers", "deactivate_controllers", "strictness"):
    setattr(SwitchController.Request, _name, _request_field(_name))
SwitchController.Request.BEST_EFFORT, SwitchController.Request.STRICT = 1, 2
SwitchController.Response.ok = property(lambda response: response.result.successful)
SwitchController.Response.message = property(lambda response: response.result.reason)
ListControllers.Response.controller = property(_controllers)
