"""What is asked of the arms: the answer, and the comparisons that certify it."""
