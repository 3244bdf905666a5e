"""Descriptive statistics and tests. They return tables, which the report draws and `Results.statistics` holds."""
