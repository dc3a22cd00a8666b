"""The statistics of a deployed model: drift in its inputs, and an alarm on its calibration."""
