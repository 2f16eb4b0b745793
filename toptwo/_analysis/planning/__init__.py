"""`toptwo.plan`: how many samples a test will take, before there are any data."""
