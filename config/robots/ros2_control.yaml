# A ros2_control robot with a controller for each gait. Untested on hardware.
# Name the gaits after your controllers, and start the robot with the safe one active.
# A strict switch fails whole, so a refusal leaves the running controller as it was.
/**:
  ros__parameters:
    gaits: [crawl_controller, trot_controller]
    safe_gait: crawl_controller
    command:
      service: controller_manager/switch_controller
      type: controller_manager_msgs/srv/SwitchController
      success: ok
      payloads:
        crawl_controller:
          activate_controllers: [crawl_controller]
          deactivate_controllers: ["{previous}"]
          strictness: 2
        trot_controller:
          activate_controllers: [trot_controller]
          deactivate_controllers: ["{previous}"]
          strictness: 2
