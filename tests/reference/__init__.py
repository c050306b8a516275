"""Slow, plain NumPy twins of the methods, written from their definitions in the manual.

They share no code with the product, take no weights, and expect clean data of full rank. Those of
the local methods and of the choice of shrinkage repeat the manual's tuning constants, so they check
the arithmetic; ``tests/accuracy`` checks that those methods find known directions.
"""
