"""What workers run on: a driver, and a release, wheel or checkout of cuda.bindings."""
