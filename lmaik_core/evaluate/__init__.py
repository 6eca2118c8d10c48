"""The paper's experiment: whether each slider raises its own descriptor. May import all but `cli` and `training`."""
