"""The functions of 2.x that scripts call, done with the parts of 3.x."""
