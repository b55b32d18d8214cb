# Unitree Go2, through unitree_ros2. Untested on hardware.
# Older firmware numbers its gaits differently: compare with the ros2_sport_client.h that you use.
/**:
  ros__parameters:
    gaits: [static_walk, trot_run, economic]
    safe_gait: static_walk
    mass: 15.0
    command:
      topic: /api/sport/request
      type: unitree_api/msg/Request
      payloads:
        static_walk: {header: {identity: {api_id: 1061}}}
        trot_run: {header: {identity: {api_id: 1062}}}
        economic: {header: {identity: {api_id: 1063}}}
    topics:
      odom: /utlidar/robot_odom
      imu: /lowstate                     # /utlidar/imu is the lidar's own, and not the body's
      power: /lowstate
    tilt:
      type: unitree_go/msg/LowState
      field: imu_state.quaternion
      order: wxyz
      acceleration: imu_state.accelerometer
    energy:
      source: fields
      type: unitree_go/msg/LowState
      fields: [power_v, power_a]
