"""Code that runs only in child processes. The node never imports it: it is heavy."""
