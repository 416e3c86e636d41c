"""The sphere and its tangent patches."""
