"""Models fitted to arrays: what the estimators and the table workflow share."""
