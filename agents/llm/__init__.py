"""A prompted chat model as an agent: a local one from Hugging Face, or one behind an endpoint."""
