"""What differs between two mirrors."""
