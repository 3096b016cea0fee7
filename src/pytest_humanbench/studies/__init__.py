"""Finding and reading studies, the packaged ones and a project's own."""
