"""What a run is: suites, events, the store, the runner, and the loop and grader of each task kind."""
