# SPDX-License-Identifier: GPL-2.0
"""How many user stacks of real programs are whole and right, and what they cost."""
