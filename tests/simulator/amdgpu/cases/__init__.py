"""What is tested, and the values that are expected."""
