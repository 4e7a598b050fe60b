"""Cross-validated scores of column subsets, with the seconds that they took."""
