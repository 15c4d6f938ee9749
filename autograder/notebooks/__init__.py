"""Reading notebooks, without running them."""
