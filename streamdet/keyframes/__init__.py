"""Actions as chains of keyframes: the model, its dynamic program and its learning."""
