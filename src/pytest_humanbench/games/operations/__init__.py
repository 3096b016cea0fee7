"""Games from operations management: ordering, pricing, forecasting and queueing."""
