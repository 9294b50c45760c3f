"""Checks that prove a function convex, or refute it with two points."""
