"""The learned model: which Conventional Commits type would the author have written?"""
