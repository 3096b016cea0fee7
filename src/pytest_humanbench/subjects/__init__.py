"""Who sits in a seat: prompt rendering, answer decoding, personas and classical players."""
