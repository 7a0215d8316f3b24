"""The local judge, which runs small models on this machine and needs no key."""
