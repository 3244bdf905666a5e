"""Draws the results and puts them into words, as report.html: one page that needs no other file and no network."""
