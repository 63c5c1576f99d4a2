"""Timing every function of cuda.bindings.driver, with arguments made from its signature."""
