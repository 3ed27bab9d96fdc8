"""A real Kubernetes cluster in private namespaces on one machine."""
