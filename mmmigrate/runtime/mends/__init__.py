"""What makes old code run on today's Python and libraries?

`mmmigrate env` copies this folder into an environment, where `start` runs as each Python starts. So it
imports only those modules of mmmigrate that are copied with it, and no library before the program does.
"""
