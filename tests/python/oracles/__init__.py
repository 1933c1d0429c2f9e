"""What the ops must give, worked out without tenon."""
