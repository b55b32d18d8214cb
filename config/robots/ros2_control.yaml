# A ros2_control robot with a controller for each gait. Untested on hardware.
# Name the gaits after your controllers, and load and configure them all (`spawner --inactive`).
# The selector asks which of them run before each switch, and leaves other controllers alone.
/**:
  ros__parameters:
    gaits: [crawl_controller, trot_controller]
    safe_gait: crawl_controller
    command:
      controller_manager: controller_manager
