"""The model to deploy: made of other libraries' classes, described as plain data, and saved without a pickle."""
