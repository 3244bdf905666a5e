"""The process that draws the plan, stamps events on the flip and fires the triggers."""
