"""What runs on the camera."""
