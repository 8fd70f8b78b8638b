# The programs and their front ends.
