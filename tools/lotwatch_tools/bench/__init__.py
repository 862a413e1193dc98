"""What each stage costs, alone and beside a pipeline assembled from libraries."""
