"""The operations that make the networks fast. A test holds each to its plain formula.

A CPU is bound by arithmetic, so there they skip the padding. A GPU is bound by launching
operations and by waiting for the host, so there batches stay padded, and no shape depends on a
value. TorchScript gets the plain formulas.
"""
