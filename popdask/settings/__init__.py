"""Every setting, declared once for Python, TOML and flags. Imports no numerical library."""
