"""Takes jobs from the queue and trains them, each in a process that can be killed."""
