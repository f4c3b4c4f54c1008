"""AutoSVC: features learned from the pool, and a kernel tuned on the labels."""
