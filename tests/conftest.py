from hypothesis import HealthCheck, settings

# Seeded, and indifferent to a busy machine.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
