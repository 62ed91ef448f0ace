"""The expected total over a grid."""
