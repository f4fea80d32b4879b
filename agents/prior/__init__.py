"""The language model's score of each action, cached, and its adaptation."""
