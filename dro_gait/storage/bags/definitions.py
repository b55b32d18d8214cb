"""The layouts of the types that presets read, for SQLite bags from Humble, which define none."""

_FIELDS = {
    "vision_msgs/msg/Classification": "std_msgs/Header header, ObjectHypothesis[] results",
    "vision_msgs/msg/ObjectHypothesis": "string class_id, float64 score",
    "spot_msgs/msg/MobilityParams": (
        "geometry_msgs/Pose body_control, uint32 locomotion_hint, uint32 stairs_mode"
    ),
    "unitree_go/msg/LowState": (
        "uint8[2] head, uint8 level_flag, uint8 frame_reserve, uint32[2] sn, uint32[2] version, "
        "uint16 bandwidth, IMUState imu_state, MotorState[20] motor_state, BmsState bms_state, "
        "int16[4] foot_force, int16[4] foot_force_est, uint32 tick, uint8[40] wireless_remote, "
        "uint8 bit_flag, float32 adc_reel, int8 temperature_ntc1, int8 temperature_ntc2, "
        "float32 power_v, float32 power_a, uint16[4] fan_frequency, uint32 reserve, uint32 crc"
    ),
    "unitree_go/msg/IMUState": (
        "float32[4] quaternion, float32[3] gyroscope, float32[3] accelerometer, float32[3] rpy, "
        "int8 temperature"
    ),
    "unitree_go/msg/MotorState": (
        "uint8 mode, float32 q, float32 dq, float32 ddq, float32 tau_est, float32 q_raw, "
        "float32 dq_raw, float32 ddq_raw, int8 temperature, uint32 lost, uint32[2] reserve"
    ),
    "unitree_go/msg/BmsState": (
        "uint8 version_high, uint8 version_low, uint8 status, uint8 soc, int32 current, "
        "uint16 cycle, int8[2] bq_ntc, int8[2] mcu_ntc, uint16[15] cell_vol"
    ),
}

DEFINITIONS = {name: fields.replace(", ", "\n") for name, fields in _FIELDS.items()}
"""Each type's .msg text, by the layouts in vision_msgs, spot_ros2 and unitree_ros2."""
