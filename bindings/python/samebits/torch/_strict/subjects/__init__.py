"""The first strict() imports every module here. Each classes the ops of one subject."""
