"""Running the measurement, from the parent process. It never loads a driver."""
