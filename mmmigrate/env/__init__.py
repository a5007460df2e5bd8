"""Which packages does a project need today, and how do they get installed with no compiler?"""
