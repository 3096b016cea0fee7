"""Operations: ordering, pricing, forecasting and queueing."""
