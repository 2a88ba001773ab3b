"""From parents to children: the mutator, its steps and its records."""
