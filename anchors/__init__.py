"""Human figures as data, one file a study."""
