"""Looking after the people in a study: who has done what, wrong IDs, and withdrawal."""
