"""What a finding calls. Each assertion records a comparison, and judges nothing."""
