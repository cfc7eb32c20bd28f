"""Binary trees over tensors or cliques, which contraction paths and the local search both anneal."""
