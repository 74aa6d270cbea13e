"""From a cell to a recipe, and from a recipe to the exact prompt."""
