"""A quadruped in Gazebo, the courses that it walks, and experiments on both."""
