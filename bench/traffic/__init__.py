"""Traffic to train the network model on: simulated flows, and real programs between test hosts."""
