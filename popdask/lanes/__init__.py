"""The 16-lane vector type, its maths and its random draws."""
