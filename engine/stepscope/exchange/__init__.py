"""Other tools' attempts in our log. The adapters read the files."""
