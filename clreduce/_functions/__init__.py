"""The public functions. They name a statistic, and `dispatch` takes it from there."""
