"""What is done with a run after it ends: reading, reviewing, replaying and forking."""
