# Settings of all the nodes, and of the command line (--config). Every value is the default.
/**:
  ros__parameters:
    # The robot
    terrains: [sand, gravel, mud, rock]  # up to 12 classes, in the order of the `terrain` topic
    # context: [speed, slope]            # up to 4 numbers, each on the topic context/<name>
    # gaits: [crawl, trot, high_step]    # up to 32; if unset, those of the data or the policy
    safe_gait: crawl
    robot: ""                            # stored with each run; if empty, the namespace
    mass: 12.0                           # kg, with any load
    segment_length: 1.6                  # m; the distance that one row stands for
    # topics: {imu: /imu/data}           # other names for what the robot publishes
    autostart: true

    # Files; if empty, policy.npz and dataset.db in $ROS_HOME/dro_gait/<namespace>/
    policy: ""
    dataset: ""

    # Perception
    terrain_source: fractions            # or image, classification, on the topic `labels`
    terrain_timeout: 1.0                 # s of silence until the safe gait
    labels:
      preset: none                       # or rugd, rellis3d, goose
      # classes: {mud: [7, 8]}           # ids, "#rrggbb" colours or names, for each class
      region: [0.25, 0.5, 0.75, 1.0]     # left, top, right, bottom, as shares of the image
    camera:                              # terrain_node: fractions from a camera
      model: ""                          # from `dro-gait terrain fit`; if empty, no camera
      region: [0.25, 0.5, 0.75, 1.0]     # left, top, right, bottom, as shares of the image
      rate: 5.0                          # Hz at which frames are classified, at most
      threads: 1                         # CPU threads for a frame; 0 is every core
      device: auto                       # or cpu, cuda
    cloud:                               # terrain_node: context from a point cloud
      strip: [0.5, 1.5, 0.6]             # near end, far end and width of the ground ahead, m
      cell: 0.05                         # m, the side of a cell of the height map
      # mount: [0.3, 0.0, 0.1, 0.0, 0.5, 0.0]   # the sensor's x, y, z, roll, pitch, yaw; m, rad
      memory: 1.0                        # s for which earlier scans fill gaps

    # Logging
    source: auto                         # or outcome, cost, telemetry
    look_ahead: 0.0                      # m from the feet to the terrain that is observed
    imu_up: [0.0, 0.0, 1.0]              # up, in the IMU's frame when the robot is level
    transition_time: 0.5                 # s after a switch that are left out of the energy
    stuck_time: 3.0                      # s of effort without progress
    stuck_without_cmd_vel: false         # true takes stepping legs for effort, if no cmd_vel comes
    tilt:                                # for an `imu` topic that is no sensor_msgs/Imu
      type: ""
      field: ""                          # the orientation, such as imu_state.quaternion
      order: xyzw                        # or wxyz, rpy
      acceleration: ""                   # the accelerometer, which checks the orientation
    joints:                              # for a `joint_states` topic that is no JointState
      type: ""
      effort: ""                         # such as motor_state.tau_est
      velocity: ""
      position: ""
    gait_actual:                         # for a `gait_actual` topic that is no String
      type: ""
      field: data
      # values: {trot: [2, 3]}           # the values of that field that mean each gait
    energy:
      source: joints                     # or battery, fields
      # joints: [fl_hip, fl_knee]        # those that count; if unset, all
      copper_loss: 0.0                   # W per (N m)^2, for each joint
      idle: 0.0                          # W that the source does not show
      type: ""                           # for fields: the type of the topic `power`
      # fields: [power_v, power_a]       # one or two, whose product is the power
      scale: 1.0                         # to watts; negative if the sign is the other way round

    # cost = energy + penalty x [tilt >= 0.6, or fell, or stuck]
    # Add your own outcomes, each with a weight, or with a limit and a penalty.
    fall_cost: 100.0                     # m of typical walking that a fall costs
    outcomes:
      energy:                            # cost of transport, J/(N m)
        weight: 1.0
      tilt:                              # peak angle from the slope, rad
        limit: 0.6
        # penalty: 150.0                 # in the unit of the cost; if set, it wins over fall_cost
      # duration: {weight: 0.2}          # prices a second of walking

    # Training
    max_fall_rate: 0.01                  # chance in one segment
    baseline: ""                         # a rule table, which training departs from only on evidence
    # forbid: ["trot if mud > 30%"]      # ground that a gait never runs on, whatever chooses
    method: wasserstein                  # or unbalanced, kl, erm
    gradient: full                       # or sampled
    radii: runs                          # or split; where the radii that are unset come from
    # terrain_radius: 0.1                # root mean square shift of the fractions
    # outcome_radius: {tilt: 0.02}       # root mean square shift, each in its outcome's unit
    perception_radius: 0.0               # how far the ground may differ from an observation
    kl_budget: 0.1                       # nats, for kl and unbalanced
    model: network                       # or linear
    device: auto                         # or cpu, cuda
    seed: 0
    train_after_rows: 0                  # new rows that start the trainer; 0 is never
    auto_promote: false                  # promote a candidate that is no worse on held-out runs

    # Serving
    shadow: false                        # publish decisions, and command nothing
    switch:
      dwell: 1.0                         # s in a gait before a switch, unless to the safe gait
      hysteresis: 0.05                   # share of the ground that must be past a boundary
      # transitions: ["crawl -> trot"]   # if unset, all; speeds in m/s: "a -> b above 1 below 2"
    adapt:
      enabled: true                      # move the margin by how each finished segment went
      timeout: 30.0                      # s of walking with no feedback until the fixed margin
    explore:
      # gaits: [crawl, trot]             # tried on any terrain, even with no policy
      # rate: 0.5                        # share of segments; if unset, 0, or 0.5 with gaits listed
      # max_cost: 3.0                    # other gaits are tried up to this worst-case cost
      refit_rows: 25                     # new rows until the trainer refits the falls; 0 is never
      hold: 5.0                          # s that a draw lasts with no outcomes and no odometry
    marker_frame: base_link              # above which `gait_markers` are drawn
    speed:                               # a speed limit for a planner; see robots/nav2.yaml
      # limits: {crawl: 0.3}             # m/s for each gait that has one
      over_fall_limit: 0.0               # m/s where no gait is under the fall limit; 0 is none
      topic: speed_limit
      type: nav2_msgs/msg/SpeedLimit
      field: speed_limit
    command:                             # robots/ has examples, with `payloads` for each gait
      topic: ""
      service: ""
      type: ""
      success: ""                        # a boolean field of the service's response
      controller_manager: ""             # or ros2_control's node, with a controller for each gait
      timeout: 1.0                       # s for a switch to take effect
      retries: 2
