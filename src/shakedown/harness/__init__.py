"""What every check needs: sizes, placement, trials and the fingerprint.

`benchmark` is the base class. It writes a `plan` and a job `script`; after the job, `collect`
turns the trials' files into an `Allocation`. Those three never import ReFrame, so the runner can
collect a job that ReFrame gave up on.
"""
