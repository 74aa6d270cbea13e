"""The embedded haystacks: seeded prose and repeated noise."""
