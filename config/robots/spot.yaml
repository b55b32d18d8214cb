# Boston Dynamics Spot, through spot_ros2, in the driver's namespace. Untested on hardware.
# The driver takes a mode as a hint, and applies it from the next velocity command.
/**:
  ros__parameters:
    gaits: [crawl, trot, amble]
    safe_gait: trot                      # the SDK's most robust gait, and its only one for stairs
    mass: 32.7
    command:
      service: locomotion_mode
      type: spot_msgs/srv/SetLocomotion
      success: success
      payloads:                          # the SPEED_SELECT hints, which stand still when not driven
        crawl: {locomotion_mode: 10}
        trot: {locomotion_mode: 3}
        amble: {locomotion_mode: 6}
    topics:
      odom: odometry
      imu: odometry                      # the driver publishes no sensor_msgs/Imu
      gait_actual: status/mobility_params
    tilt:
      type: nav_msgs/msg/Odometry
      field: pose.pose.orientation
    gait_actual:
      type: spot_msgs/msg/MobilityParams
      field: locomotion_hint
      values:                            # 1 leaves the choice to the robot, so it names no gait
        crawl: [10, 4]
        trot: [3, 2]
        amble: [6, 5]
