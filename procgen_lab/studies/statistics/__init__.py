"""What a study's rows tell: rates, means, differences and variety, each with its uncertainty."""
