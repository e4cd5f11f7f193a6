"""Results that leave a site: what is taken out first, and the two ways in which they travel."""
