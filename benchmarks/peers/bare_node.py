"""The least rclpy node that answers `terrain` with the selector's two messages."""

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import Float32MultiArray, Header, String

KEYS = [
    "terrain",
    "gait",
    "propensity",
    "reason",
    "worst_case_cost",
    "policy_id",
    "segment",
    "fall_chance_high",
    "over_fall_limit",
    "shift",
    "executed",
]

rclpy.init()
node, executor = rclpy.create_node("bare"), SingleThreadedExecutor()
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
gait = node.create_publisher(String, "gait", latched)
decision = node.create_publisher(DiagnosticArray, "decision", 5000)


def answer(message):
    gait.publish(String(data="crawl"))
    status = DiagnosticStatus(name="decision", values=[KeyValue(key=k, value="1") for k in KEYS])
    header = Header(stamp=node.get_clock().now().to_msg())
    decision.publish(DiagnosticArray(header=header, status=[status]))


node.create_subscription(Float32MultiArray, "terrain", answer, qos_profile_sensor_data)
executor.add_node(node)
executor.spin()
