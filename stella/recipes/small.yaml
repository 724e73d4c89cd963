# A small model, for a CPU. Its other settings are the defaults of `stella.recipe.Recipe`.
