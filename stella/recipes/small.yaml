# A small model, for a CPU. Its settings are the defaults of `stella.recipe.Recipe`.
