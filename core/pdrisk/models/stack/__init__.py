"""The stack trainer: many small networks trained at once, as one tensor program.

Every tensor's first axis is the member. Activations are (members, units, rows): with rows last,
the product for a single output unit is five times faster than with rows in the middle.
"""
