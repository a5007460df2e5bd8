"""How does Python that users wrote for 2.x become Python for 3.x?"""
