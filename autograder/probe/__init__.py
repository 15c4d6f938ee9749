"""Reading and calling in a namespace, and the wire on which the values travel."""
