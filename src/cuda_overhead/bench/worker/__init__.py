"""The code that runs in a worker process. Only this side loads a driver."""
