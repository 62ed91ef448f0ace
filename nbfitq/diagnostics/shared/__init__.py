"""What several diagnostics need."""
