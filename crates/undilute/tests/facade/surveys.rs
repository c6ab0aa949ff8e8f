//! Clusters, strata, frequencies and trials.
