"""From samples to a model: choosing a route, and orders that are searched on the data."""
