"""What runs by itself: refresh workers, the scheduler, the processes for queries, and the gateway to models."""
