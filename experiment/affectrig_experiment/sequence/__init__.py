"""Decides which trial of a plan comes next."""
