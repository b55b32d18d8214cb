# Settings of all three nodes, and of the command line (--config). Every value is the default.
/**:
  ros__parameters:
    # The robot
    terrains: [sand, gravel, mud, rock]  # 2 to 12 classes, in the order of the `terrain` topic
    # context: [speed, slope]            # up to 4 numbers, each on the topic context/<name>
    # gaits: [crawl, trot, high_step]    # up to 32; if unset, those of the data or the policy
    safe_gait: crawl
    robot: ""                            # stored with each run; if empty, the namespace
    mass: 12.0                           # kg
    segment_length: 1.6                  # m; the distance that one row stands for

    # Files; if empty, policy.npz and dataset.db in $ROS_HOME/dro_gait/<namespace>/
    policy: ""
    dataset: ""

    # cost = energy + 20 x [tilt >= 0.6, or fell, or stuck]
    # Add your own outcomes, each with a weight, or with a limit and a penalty.
    outcomes:
      energy:                            # cost of transport, J/(N m)
        weight: 1.0
      tilt:                              # peak angle from upright, rad
        limit: 0.6
        penalty: 20.0

    # Training
    max_fall_rate: 0.01                  # chance in one segment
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

    # Serving
    autostart: true
    terrain_timeout: 1.0                 # s of silence until the safe gait
    explore:
      # gaits: [crawl, trot]             # tried on any terrain, even with no policy
      # rate: 0.5                        # share of segments; if unset, 0, or 0.5 with gaits listed
      hold: 5.0                          # s that a draw lasts until the robot reports an outcome
