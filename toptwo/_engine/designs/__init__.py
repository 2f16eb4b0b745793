"""One kind of experiment for each way in which results can be related."""
