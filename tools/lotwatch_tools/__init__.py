"""What runs on the workstation."""
