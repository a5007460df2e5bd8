"""How does a copy of mmdet's training and testing code differ from the stock one, and what becomes of it?"""
