"""The nodes that write, check and send a reply."""
