"""What is minimised: data in row blocks, losses, penalties, the objective and its dual bound."""
