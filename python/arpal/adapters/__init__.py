"""Query strategies that run inside other libraries' loops."""
