"""Results in a study's population or a target one."""
