"""What lies under a root, as records. Each function takes a Root, and none prints."""
