"""What the readers of different libraries share."""
