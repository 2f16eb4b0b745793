"""What an experiment has shown, in the form that reports and plots read."""
