"""The recorder process, which writes all streams to disk and raises alarms about them."""
