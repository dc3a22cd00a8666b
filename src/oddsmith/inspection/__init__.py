"""What a fitted model has learnt, and how sure it is: inference, effects and reasons."""
