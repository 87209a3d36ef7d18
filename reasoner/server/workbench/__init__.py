"""The workbench: a page, and the routes that only it needs."""
