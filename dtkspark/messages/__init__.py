"""What the user is told: refusals of bad settings, limits, counts and progress."""
