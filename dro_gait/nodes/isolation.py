"""Keeps ROS traffic that is not meant for a robot away from any robot."""

import os
import random

PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
"""The new and the old name of the variable that points Fast DDS to its configuration."""
_WAYS_OUT = ("CYCLONEDDS_URI", "ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", *PROFILE_VARIABLES)


def on_loopback() -> dict[str, str]:
    """Returns this process's environment, with no way for ROS to reach another machine."""
    environment = {name: value for name, value in os.environ.items() if name not in _WAYS_OUT}
    if environment.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


def isolate() -> None:
    """Confines this process and its children to loopback and to a domain of their own."""
    domains = [str(n) for n in range(1, 100) if str(n) != os.environ.get("ROS_DOMAIN_ID")]
    environment = on_loopback() | {"ROS_DOMAIN_ID": random.SystemRandom().choice(domains)}
    os.environ.clear()
    os.environ.update(environment)
