"""The contourlet transform and its coefficient masks."""
