"""One module for each command. They import their work late, so that `--help` loads no kernels."""
