"""The jobs that users ask for: fit, predict, audit and calibrate."""
