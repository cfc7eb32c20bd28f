"""A sampler from couplings alone: elimination, with each message projected onto a short list of terms."""
