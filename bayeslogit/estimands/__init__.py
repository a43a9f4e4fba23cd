"""The numbers behind each claim. Nothing here writes a sentence."""
