"""What runs by itself: the processes that carry out refreshes."""
