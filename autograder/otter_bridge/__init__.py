"""Our assignments under stock otter and Gradescope: the bundle, and the plugin that it holds."""
