"""The Train screen: choosing a recipe, and watching it train."""
