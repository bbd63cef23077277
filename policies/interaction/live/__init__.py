"""The interaction policies on the wall clock: the scheduler, its log and its plan of a day."""
