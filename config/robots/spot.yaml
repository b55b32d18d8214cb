# Boston Dynamics Spot, through spot_ros2, in the driver's namespace. Untested on hardware.
# The driver takes a mode as a hint, and applies it from the next velocity command. It
# publishes no sensor_msgs/Imu, which logging needs for the tilt.
/**:
  ros__parameters:
    gaits: [crawl, trot, amble]
    safe_gait: crawl
    mass: 32.7
    command:
      service: locomotion_mode
      type: spot_msgs/srv/SetLocomotion
      success: success
      payloads:
        crawl: {locomotion_mode: 4}
        trot: {locomotion_mode: 2}
        amble: {locomotion_mode: 5}
    topics:
      odom: odometry
