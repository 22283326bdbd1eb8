"""The verbs that Python users and the command line call."""
