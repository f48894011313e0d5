from neural.conftest import weights_folder  # noqa: F401  (the contract covers the networks too)
