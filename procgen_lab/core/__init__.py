"""Arrays, random streams and the compiling that makes them fast. Nothing here knows about recipes or studies."""
