"""What is in a whole project, and what becomes of each file?"""
