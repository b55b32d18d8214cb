# A speed limit for each gait, for Nav2's controller server. Untested on hardware.
# Copy the `speed` block into your robot's file, beside its `command`, with your gaits' names.
# The selector needs nav2_msgs, and the same namespace as Nav2 or an absolute `speed.topic`.
/**:
  ros__parameters:
    gaits: [crawl, trot, high_step]
    safe_gait: crawl
    speed:
      limits: {crawl: 0.3, high_step: 0.6}  # m/s; a gait that is left out has no limit
      over_fall_limit: 0.2                  # m/s where no gait is under the fall limit
