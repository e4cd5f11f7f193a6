"""What every check needs: sizes, placement, software, trials and the fingerprint.

`benchmark` is the base class. From the runner's `order` and the `site`'s facts, `preparation`
writes a `plan` and a job `script`. After the job, `collect` turns the trials' files into an
`Allocation`; it never imports ReFrame, so the runner can collect a job that ReFrame gave up on.
"""
