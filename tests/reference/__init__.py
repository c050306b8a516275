"""Slow, plain NumPy twins of the methods, written from their definitions.

They share no code with the product, take no weights, and expect clean data of full rank.
"""
