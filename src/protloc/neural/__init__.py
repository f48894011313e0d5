"""All that imports torch. It needs the extra `deep`, and is imported only when a recipe asks."""
