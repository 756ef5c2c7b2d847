"""Outside coding agents: programs that do a whole job in a workspace."""
